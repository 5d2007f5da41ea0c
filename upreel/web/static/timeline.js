// The slider that picks a moment. It keeps the moment in the address.

import { clock, place } from "/viewer/viewer.js";
import { $ } from "./page.js";

/** Of a time as it is typed, such as 1:30,5. It is NaN for anything else. */
export const secondsOf = (text) => text.replace(",", ".").split(":").reduce((total, part) => total * 60 + Number(part || NaN), 0);

export class Timeline {
  #slider = $("#moment");

  constructor(onchange) {
    this.onchange = onchange;
    this.#slider.oninput = () => this.show(this.seconds);
    this.#slider.onchange = () => this.go(this.seconds);
    // In a long film a pixel of the slider is several seconds, so the time can be typed too.
    $("#now").onchange = ({ target }) => this.go(secondsOf(target.value) >= 0 ? secondsOf(target.value) : this.seconds);
  }

  get seconds() {
    return Number(this.#slider.value);
  }

  /** `start` is the moment to show, unless the address names one. */
  span(length, start) {
    this.#slider.max = Math.max(0, length - 0.05);
    $("#length").textContent = clock(length);
    this.show(place.get("t") || start);
  }

  go(seconds) {
    this.show(seconds);
    place.set({ t: this.seconds });
    this.onchange();
  }

  show(seconds) {
    this.#slider.value = seconds;
    if (document.activeElement !== $("#now") || this.seconds !== this.shown) $("#now").value = clock(this.seconds);
    this.#slider.ariaValueText = clock((this.shown = this.seconds));
  }
}

// The slider that picks a moment. It keeps the moment in the address.

import { clock, place } from "/viewer/viewer.js";
import { $ } from "./page.js";

export class Timeline {
  #slider = $("#moment");

  constructor(onchange) {
    this.#slider.oninput = () => this.#label();
    this.#slider.onchange = () => {
      place.set({ t: this.seconds });
      onchange();
    };
    // In a long film a pixel of the slider is several seconds, so the time can be typed too.
    $("#now").onchange = ({ target }) => {
      const seconds = target.value.split(":").reduce((total, part) => total * 60 + Number(part), 0);
      if (seconds >= 0) this.#slider.value = seconds;
      this.#label();
      this.#slider.onchange();
    };
  }

  get seconds() {
    return Number(this.#slider.value);
  }

  /** `start` is the moment to show, unless the address names one. */
  span(length, start) {
    this.#slider.max = Math.max(0, Math.floor(length * 10 - 1) / 10);
    this.#slider.value = place.get("t") || start;
    $("#length").textContent = clock(length);
    this.#label();
  }

  #label() {
    $("#now").value = this.#slider.ariaValueText = clock(this.seconds);
  }
}

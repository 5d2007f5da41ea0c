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
    $("#now").textContent = this.#slider.ariaValueText = clock(this.seconds);
  }
}

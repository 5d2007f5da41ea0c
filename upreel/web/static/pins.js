// Settings that are pinned for comparing. Flipping to one puts it in the form, so what is seen is what is restored.

import { element, place } from "/viewer/viewer.js";
import { $ } from "./page.js";

const MOST = 4;

export class Pins {
  all = JSON.parse(place.get("pins") ?? "[]");

  constructor(settings, onflip) {
    this.settings = settings;
    const flip = (number) => {
      if (!this.all[number]) return;
      settings.texts = this.all[number];
      onflip();
    };
    $("#pins").onchange = ({ target }) => flip(target.value);
    addEventListener("keydown", ({ key, target, ctrlKey, altKey, metaKey }) => {
      const isTyping = target.matches("[type=text], textarea, select") || ctrlKey || altKey || metaKey;
      if (!isTyping && /^\d$/.test(key)) flip(key - 1);
    });
    $("#pin").onclick = () => {
      this.all = this.#current < 0 ? [...this.all, settings.texts] : this.all.toSpliced(this.#current, 1);
      place.set({ pins: JSON.stringify(this.all) });
      this.#build();
    };
    this.#build();
  }

  get #current() {
    return this.all.findIndex((texts) => JSON.stringify(texts) === JSON.stringify(this.settings.texts));
  }

  render() {
    $("#pins").querySelectorAll("input").forEach((radio, number) => (radio.checked = number === this.#current));
    $("#pin").textContent = this.#current < 0 ? "Pin to compare" : "Unpin";
    $("#pin").disabled = this.#current < 0 && this.all.length >= MOST;
  }

  /** Each is named by what sets it apart from the others. */
  #build() {
    const title = (name) => $("label", this.settings.control(name).closest(".field")).textContent;
    const labels = this.all.map((texts, value) => {
      const own = Object.entries(texts).filter(([name, text]) => !this.all[1] || this.all.some((other) => other[name] !== text));
      const words = own.map(([name, text]) => `${title(name)}: ${text === "-" ? "none" : text}`).join(", ") || "Unchanged";
      return element("label", {}, element("kbd", {}, value + 1), ` ${words}`, element("input", { type: "radio", name: "pin", value }));
    });
    $("#pins").replaceChildren(...labels);
    $("#pins").hidden = !labels.length;
    this.render();
  }
}

// Tune's form: the fields, over a preset or the video's suggestion, and over what any options files set.

import { Fields } from "./fields.js";
import { $ } from "./page.js";

const SIZES = ["scale", "height", "fit"];
const PLAIN_MODELS = ["lanczos", "bicubic", "nearest"];
export const NO_PRESET = "-";

export class Settings extends Fields {
  /** What was found in the video that is shown. */
  findings = null;
  /** In a batch each video has its own suggestion, so no field may start from that of the one shown. */
  isBatch = false;

  constructor(form, onchange) {
    super(form, (name) => this.#below(name), onchange);
    this.presets = JSON.parse(form.dataset.presets);
  }

  get preset() {
    return this.presets[this.control("preset").value];
  }

  get #suggests() {
    return !this.control("preset").value || this.preset?.options.suggest === "true";
  }

  /** What was suggested for the video that is shown, if the suggestion is taken. */
  get suggested() {
    return (this.#suggests && this.findings?.suggested) || {};
  }

  /** The options as the API takes them. */
  optionsOf({ preset, ...texts }) {
    const parse = (control, text) =>
      "switch" in control.dataset ? text === "true" : control.matches("textarea") ? text.split(/\s*\n\s*/) : text;
    const base = !preset ? { suggest: true } : preset === NO_PRESET ? {} : { preset };
    return { ...base, ...Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, parse(this.control(name), text)])) };
  }

  render() {
    super.render();
    const size = Object.entries(this.texts).find(([name]) => SIZES.includes(name))?.join("=") ?? "";
    $("#size").value = size;
    $("#size").value ||= size && "other";
    $("#size option").textContent = SIZES.some((name) => this.#below(name)) ? "As the preset" : "Automatic";
    const more = Object.keys(this.texts).filter((name) => this.control(name).closest("#more")).length;
    $("#more summary span").textContent = more ? `${more} set` : "";
    const own = this.texts.repair ? [] : (this.suggested.repair?.split(",") ?? []);
    for (const chip of this.form.querySelectorAll(".repairs input")) chip.indeterminate = !chip.checked && own.includes(chip.value);
    $("#about-preset").textContent = this.#about();
    $("#own-preset").hidden = !this.preset || Boolean(this.preset.about);
  }

  follow(target) {
    if (target.id !== "size" && !SIZES.includes(target.name)) return super.follow(target);
    if (target.name) super.follow(target);
    const [chosen, text] = target.name ? [target.name, target.value] : target.value.split("=");
    // There is only one size, so a new one clears the others. Emptying a box clears nothing else.
    if (text || !target.name) for (const name of SIZES) this.control(name).value = name === chosen ? text : "";
    return true;
  }

  /** As in `upreel.presets`, a size in an upper layer hides any size below it. */
  #below(name) {
    const layers = [this.preset?.options, this.findings?.from_files, !this.isBatch && this.suggested];
    const rivals = SIZES.includes(name) ? SIZES : [name];
    if (rivals.some((rival) => rival !== name && this.control(rival).value)) return "";
    const text = layers.find((layer) => layer && rivals.some((rival) => rival in layer))?.[name];
    return text ?? (name === "repair" && PLAIN_MODELS.includes(this.effective("model")) ? "off" : undefined);
  }

  #about() {
    if (this.preset) return this.preset.about ?? `Sets ${Object.keys(this.preset.options).join(", ").replaceAll("_", " ") || "nothing"}.`;
    if (!this.#suggests) return "Mends only the faults that are certain.";
    const name = this.findings?.preset;
    const own = name ? `${name}. ${this.presets[name].about ?? ""}` : "no preset, and the repairs that are marked.";
    return `${this.isBatch ? "Each video gets what suits it. " : ""}${this.findings ? `For this one: ${own}` : ""}`;
  }
}

// Tune's form, whose markup is in fields.html. An empty control shows what the preset or the default gives.

import { $ } from "./page.js";

const SIZES = ["scale", "height", "fit"];
const members = (set) => set.split(",").filter((member) => member && member !== "off");
const nameOf = (member) => member.split("=")[0];

function typed(value) {
  if (Array.isArray(value)) return value.map(typed).join(", ");
  if (typeof value === "object") return Object.entries(value).map((pair) => pair.join("=")).join(", ");
  return { true: "Yes", false: "No" }[value] ?? String(value);
}

export class Settings {
  constructor(form, presets, onchange) {
    this.form = form;
    this.presets = presets;
    this.controls = [...form.querySelectorAll("[name]")];
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => {
      if (target.type === "range") $("[name]", target.closest(".field")).value = target.value;
    };
    form.onchange = ({ target }) => {
      if (!target.closest(".field") || !this.#follow(target)) return;
      this.render();
      onchange();
    };
  }

  /** The controls that are not empty, as pairs of a name and a text. */
  get texts() {
    return this.controls.map(({ name, value }) => [name, value.trim()]).filter(([, text]) => text);
  }

  /** The options as the API takes them. */
  get options() {
    const parse = (control, text) =>
      "switch" in control.dataset ? text === "true" : control.matches("textarea") ? text.split(/\s*\n\s*/) : text;
    return Object.fromEntries(this.texts.map(([name, text]) => [name, parse(this.#control(name), text)]));
  }

  fill(texts) {
    this.form.reset();
    for (const control of this.controls) control.value = texts.get(control.name) ?? "";
    this.render();
  }

  /** Take what inspection suggests. A suggested set, such as of repairs, adds to the preset's. */
  suggest(preset, options) {
    this.#control("preset").value = preset ?? "";
    for (const [name, text] of Object.entries(options)) {
      const control = this.#control(name);
      const inherited = control.type === "hidden" ? members(this.#inherited(control)) : [];
      control.value = [...new Set([...inherited, ...text.split(",")])].join(",");
    }
    this.render();
  }

  render() {
    for (const control of this.controls.filter(({ name }) => name !== "preset")) {
      const [field, inherited] = [control.closest(".field"), this.#inherited(control)];
      const [usual, slider] = [$(".usual", field), $("[type=range]", field)];
      control.placeholder = usual ? control.dataset.hint : inherited || (control.dataset.hint ?? "");
      const blank = $("option[value='']", field);
      if (blank) blank.textContent = inherited ? `Default: ${inherited}` : "Default";
      if (usual) {
        const isListed = [...usual.options].some(({ value }) => value === control.value);
        const isUsual = control.value ? isListed : usual.value !== "other";
        usual.value = isUsual ? control.value : "other";
        control.hidden = isUsual;
      }
      if (slider) {
        const number = Number.parseFloat(control.value || inherited);
        slider.value = Number.isNaN(number) ? slider.min / 2 + slider.max / 2 : number;
        slider.classList.toggle("unset", !control.value || Number.isNaN(number));
      }
      const chosen = members(control.value || inherited).map(nameOf);
      for (const chip of field.querySelectorAll(".chips input")) chip.checked = chosen.includes(chip.value);
    }
    const size = this.texts.find(([name]) => SIZES.includes(name))?.join("=") ?? "";
    $("#size").value = size;
    $("#size").value ||= size && "other";
    $("#size option").textContent = SIZES.some((name) => name in this.#preset) ? "As the preset" : "Automatic";
    const more = this.texts.filter(([name]) => this.#control(name).closest("#more")).length;
    $("#more summary span").textContent = more ? `${more} set` : "";
  }

  #control(name) {
    return this.controls.find((control) => control.name === name);
  }

  get #preset() {
    return this.presets[this.#control("preset").value] ?? {};
  }

  #inherited(control) {
    const fallback = "switch" in control.dataset ? false : control.dataset.default.split(";")[0];
    return typed(this.#preset[control.name] ?? fallback);
  }

  /** Carry a change to the control that holds the option. False if there is nothing to act on yet. */
  #follow(target) {
    const control = $("[name]", target.closest(".field"));
    if (target.id === "size" || SIZES.includes(target.name)) {
      const [chosen, text] = target.name ? [target.name, target.value] : target.value.split("=");
      // There is only one size, so a new one clears the others. Emptying a box clears nothing else.
      if (text || !target.name) for (const name of SIZES) this.#control(name).value = name === chosen ? text : "";
    } else if (target.matches(".slider [type=checkbox]")) {
      control.value = target.checked ? "auto" : $("[type=range]", target.closest(".field")).value;
    } else if (target.type === "checkbox") {
      const others = members(control.value || this.#inherited(control)).filter((each) => nameOf(each) !== target.value);
      control.value = [...others, ...(target.checked ? [target.value] : [])].join(",") || "off";
    } else if (target.matches(".usual") && target.value === "other") {
      control.hidden = false;
      return false;
    } else if (target.matches(".usual")) {
      control.value = target.value;
    }
    return true;
  }
}

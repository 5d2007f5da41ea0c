// A form of options, whose markup is in fields.html. An empty control shows what it inherits.

import { $ } from "./page.js";

const members = (set) => set.split(",").filter((member) => member && member !== "off");
const nameOf = (member) => member.split("=")[0];
const inWords = (text) => ({ true: "Yes", false: "No" })[text] ?? text.replaceAll("\n", ", ");

export class Fields {
  /** `inherited` gives the text that stands for an option while its control is empty, if not its default. */
  constructor(form, inherited, onchange) {
    this.form = form;
    this.inherited = (name) => inherited(name) ?? this.control(name).dataset.default;
    this.controls = [...form.querySelectorAll(".field [name]")];
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => {
      if (target.type === "range") $("[name]", target.closest(".field")).value = target.value;
    };
    form.onchange = ({ target }) => {
      if (!target.closest(".field") || !this.follow(target)) return;
      this.render();
      onchange();
    };
  }

  /** The controls that are not empty, by name. */
  get texts() {
    return Object.fromEntries(this.controls.map(({ name, value }) => [name, value.trim()]).filter(([, text]) => text));
  }

  set texts(texts) {
    this.form.reset();
    for (const control of this.controls) control.value = texts[control.name] ?? "";
    this.render();
  }

  change(texts) {
    this.texts = { ...this.texts, ...texts };
  }

  control(name) {
    return this.controls.find((control) => control.name === name);
  }

  effective(name) {
    return this.control(name).value.trim() || this.inherited(name);
  }

  render() {
    for (const control of this.controls.filter(({ dataset }) => "default" in dataset)) {
      const [field, inherited] = [control.closest(".field"), inWords(this.inherited(control.name))];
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
        const number = Number.parseFloat(this.effective(control.name));
        slider.value = Number.isNaN(number) ? slider.min / 2 + slider.max / 2 : number;
        slider.classList.toggle("unset", !control.value || Number.isNaN(number));
      }
      const chosen = members(this.effective(control.name)).filter((member) => !member.endsWith("=0")).map(nameOf);
      for (const chip of field.querySelectorAll(".chips input")) chip.checked = chosen.includes(chip.value);
    }
  }

  /** Carry a change to the control that holds the option. False if there is nothing to act on yet. */
  follow(target) {
    const field = target.closest(".field");
    const control = $("[name]", field);
    if (target.matches(".slider [type=checkbox]")) {
      control.value = target.checked ? "auto" : $("[type=range]", field).value;
    } else if (target.type === "checkbox") {
      const isOther = (name) => name !== target.value && $(`.chips [value="${name}"]`, field);
      const others = members(this.effective(control.name)).filter((member) => isOther(nameOf(member)));
      control.value = [...others, ...(target.checked ? [target.value] : [])].join(",") || "off";
    } else if (target.matches(".usual") && target.value === "other") {
      control.hidden = false;
      return false;
    } else if (target.matches(".usual")) {
      control.value = target.value;
    } else if ("numeric" in target.dataset) {
      // A decimal comma. In 1,080 it may part the thousands, so that is left to be refused.
      target.value = target.value.trim().replace(/^(-?0(?=,)|-?[\d:]+(?=,\d\d?$)|\d\d(?=,97\d$)),/, "$1.");
    }
    return true;
  }
}

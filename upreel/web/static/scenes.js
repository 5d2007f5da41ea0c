// The shots, blanks and parts on Tune's timeline. Each change is saved at once in the file beside the video.

import { clock, element } from "/viewer/viewer.js";
import { Fields } from "./fields.js";
import { $, api, tell } from "./page.js";
import { secondsOf } from "./timeline.js";

const SNAP_SECONDS = 0.25;

/** To the millisecond, and never later, so that it names the same frame. */
function exactly(seconds) {
  const thousandths = Math.floor(seconds * 1000 + 1e-6);
  return `${clock(Math.floor(thousandths / 1000)).slice(0, -2)}.${String(thousandths % 1000).padStart(3, "0")}`.replace(/\.?0+$/, "");
}

function asTable({ start, end, disc_title, ...others }) {
  const time = (seconds) => (typeof seconds === "number" ? exactly(seconds) : seconds);
  return Object.fromEntries(Object.entries({ start: time(start), end: time(end), ...others }).filter(([, value]) => value || value === 0));
}

/** Only if its state has changed, since a control that is built anew loses the focus and what is being typed. */
function rebuild(parent, state, children) {
  if (parent.state !== (parent.state = JSON.stringify(state))) parent.replaceChildren(...children());
}

export class Scenes {
  /** It rejects while the file does not hold what the page shows. */
  saved = Promise.resolve();
  shots = [];
  #parts = [];
  #outline = null;
  #asked = null;
  #fields = null;

  constructor(settings, timeline, onchange) {
    Object.assign(this, { settings, timeline, onchange });
    $("#own-settings").onclick = () => this.#save({ shots: [...this.shots, this.#shotAt(timeline.seconds)] });
    $("#split-here").onclick = () => this.#editParts((parts) => parts.push({ start: this.#snapped(timeline.seconds) }));
    $("#found-parts").onclick = () => {
      $("#parts ol").state = null;
      this.#save({ parts: [] });
    };
    $("#split-all").onclick = () => {
      settings.change({ split: "events" });
      onchange();
    };
    $("#scenes").onclick = ({ target, shiftKey }) => {
      const { shot } = target;
      const own = shiftKey && this.#current;
      if (shot && own) this.#editShot({ ...own, start: Math.min(own.start, shot.start), end: Math.max(own.end, shot.end) });
      else if (shot) timeline.go((shot.start + shot.end) / 2);
    };
  }

  open(video, { shot, part }) {
    const key = JSON.stringify([video.path, video.options]);
    if (key !== this.key) this.close();
    if (!this.key) [this.video, this.key, this.shots, this.#parts] = [video, key, shot, part];
    this.render();
  }

  /** Until another video is opened, nothing can be changed. */
  close() {
    [this.key, this.#outline, this.#asked, this.shots, this.#parts] = [null, null, null, [], []];
    this.saved = this.saved.catch(() => {});
    for (const line of ["#saved", "#outline"]) tell($(line), null);
    this.render();
  }

  /** Have the whole video read, unless it has been for these options. */
  async find(request) {
    const key = JSON.stringify([this.key, ...["split", "date", "source_fps"].map((name) => this.settings.effective(name))]);
    if (key === this.#asked) return;
    this.#asked = key;
    tell($("#outline"), "Reading the whole video, to find its shots and blanks…");
    const outline = await api("POST /outline", request).catch((error) => error);
    if (key !== this.#asked) return;
    if (outline instanceof Error) {
      this.#asked = null;
      return tell($("#outline"), `Its shots were not found: ${outline.message}`);
    }
    this.#outline = outline;
    this.timeline.span(outline.seconds, this.timeline.seconds);
    const counts = Object.entries({ shot: outline.shots.length, blank: outline.blanks.length }).filter(([, count]) => count);
    tell($("#outline"), counts.map(([noun, count]) => `${count} ${noun}${count > 1 ? "s" : ""}`).join(", "));
    this.render();
  }

  render() {
    const [outline, parts] = [this.#outline, this.#shownParts];
    $("#own-settings").disabled = !outline || Boolean(this.#current);
    $("#split-here").disabled = !outline;
    $("#split-all").hidden = parts.length > 0 || !(outline?.parts.length > 1);
    $("#split-all").textContent = `Make a file of each of its ${outline?.parts.length} events`;
    $("#found-parts").hidden = !this.#parts.length;
    $("#parts").hidden = !parts.length;
    this.#renderShot();
    const state = [this.key, outline, parts.map(({ start }) => start)];
    rebuild($("#scenes"), [state, this.shots], () => (outline ? this.#marks(parts) : []));
    rebuild($("#parts ol"), state, () => parts.map((part, number) => this.#row(part, number)));
  }

  get #current() {
    return this.shots.findLast(({ start, end }) => start <= this.timeline.seconds && this.timeline.seconds < end);
  }

  get #foundParts() {
    return this.#outline.parts.map(({ start_seconds, title }) => ({ start: start_seconds, title }));
  }

  get #shownParts() {
    if (!this.#outline || this.settings.texts.split === "off") return [];
    const split = this.settings.effective("split");
    return this.#parts.length && !/\d/.test(split) ? this.#parts : split === "off" ? [] : this.#foundParts;
  }

  #shotAt(seconds) {
    const { shots, seconds: length } = this.#outline;
    const number = Math.max(0, shots.findLastIndex((start) => start <= seconds));
    return { start: Math.min(shots[number], seconds), end: shots[number + 1] ?? length };
  }

  #snapped(seconds, within = SNAP_SECONDS) {
    const nearest = this.#outline.shots.reduce((best, cut) => (Math.abs(cut - seconds) < Math.abs(best - seconds) ? cut : best));
    return Math.abs(nearest - seconds) < within ? nearest : seconds;
  }

  #editParts(edit) {
    const parts = this.#shownParts.length ? this.#shownParts : [{ start: 0 }];
    edit(parts);
    const distinct = parts.filter(({ start }, number) => parts.findIndex((other) => other.start === start) === number);
    // Times in the form would overrule those of the parts, and so would Off.
    if (/\d|off/.test(this.settings.texts.split ?? "")) this.settings.change({ split: "" });
    this.#save({ parts: distinct.sort((one, other) => one.start - other.start) });
  }

  /** Put another in the place of the current one, or none. */
  #editShot(shot) {
    this.#save({ shots: this.shots.map((each) => (each === this.#current ? shot : each)).filter(Boolean) });
  }

  #save({ shots = this.shots, parts = this.#parts }) {
    [this.shots, this.#parts] = [shots, parts];
    const { path, options } = this.video;
    const body = { path, disc_title: options.disc_title, shot: this.shots.map(asTable), part: this.#parts.map(asTable) };
    const write = () => api("PUT /files/stretches", body);
    this.saved = this.saved.then(write, write);
    this.saved.then(
      (file) => {
        tell($("#saved"), body.shot.length || body.part.length ? `Saved in ${file}` : null).className = "muted";
        this.onchange();
      },
      (error) => (tell($("#saved"), `Not saved: ${error.message}`).className = "note bad"),
    );
    this.render();
  }

  #marks(parts) {
    const { shots, blanks, seconds } = this.#outline;
    const mark = (className, title, start, end, shot) => {
      const span = element("span", { className, title: `${title}, ${clock(start)} to ${clock(end)}`, shot });
      Object.assign(span.style, { left: `${(100 * start) / seconds}%`, width: `${(100 * (Math.min(end, seconds) - start)) / seconds}%` });
      return span;
    };
    const handle = ({ start }, number) => {
      const input = element("input", { type: "range", max: seconds, step: "any", ariaLabel: `Start of part ${number + 1}` });
      input.value = start;
      input.onchange = () => this.#move(number, this.#snapped(Number(input.value), seconds / 200));
      return input;
    };
    return [
      ...shots.map((start) => this.#shotAt(start)).map((shot, n) => mark("shot", `Shot ${n + 1}`, shot.start, shot.end, shot)),
      ...blanks.map(({ kind, start_seconds, end_seconds }) => mark("blank", `Blank: ${kind}`, start_seconds, end_seconds)),
      ...this.shots.map(({ start, end }) => mark("own", "Its own settings", start, end)),
      ...parts.map(handle).slice(1),
    ];
  }

  #move(number, start) {
    if (!(start < this.#outline.seconds)) return tell($("#saved"), "From: write a time within the video, such as 12:30");
    this.#editParts((parts) => (parts[number].start = start));
    this.timeline.go(start + 0.05);
  }

  #row(part, number) {
    const row = $("#part-row").content.firstElementChild.cloneNode(true);
    const [start, date, title] = row.querySelectorAll("input");
    [start.value, date.value, title.value, start.disabled] = [exactly(part.start), part.date ?? "", part.title ?? "", !number];
    date.placeholder = this.#outline.parts.findLast((found) => found.start_seconds <= part.start + 0.01)?.date?.slice(0, 10) ?? "Year-month-day";
    for (const control of row.querySelectorAll("input, button")) control.ariaLabel = `${control.ariaLabel} part ${number + 1}`;
    start.onchange = () => this.#move(number, secondsOf(start.value));
    for (const input of [date, title]) input.onchange = () => this.#editParts((parts) => (parts[number][input.name] = input.value.trim()));
    const [look, join] = row.querySelectorAll("button");
    look.onclick = () => this.timeline.go(Math.min(part.start + 1, (part.start + this.#shotAt(part.start + 0.01).end) / 2));
    Object.assign(join, { disabled: !number, onclick: () => this.#editParts((parts) => parts.splice(number, 1)) });
    return row;
  }

  #renderShot() {
    const shot = this.#current;
    if (shot && !this.#fields) {
      $("#settings").before($("#shot-form").content.cloneNode(true));
      this.#fields = new Fields($("#shot"), (name) => this.settings.effective(name), () => {
        const { start, end, ...others } = this.#fields.texts;
        const [from, to] = [start, end].map((text) => secondsOf(text ?? ""));
        if (!(from < to)) return tell($("#saved"), "From and To: write two times in order, such as 1:10 and 1:25");
        this.#editShot((this.edited = { start: from, end: to, ...others }));
      });
      $("#shot button").onclick = () => this.#editShot(null);
    }
    if (this.#fields) $("#shot").hidden = !shot;
    if (shot && shot !== this.edited) this.#fields.texts = asTable((this.edited = shot));
    else this.#fields?.render();
  }
}

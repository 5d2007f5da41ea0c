// The before-and-after viewer of `upreel serve` and of a preview's page. Its markup is in viewer.html.

const ZOOMS = [1, 2, 4, 8];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SLOP_PIXELS = 5;
const clamp = (share) => Math.min(1, Math.max(0, share));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What the viewer shows is kept in the address's fragment, so that Back and reload restore it.
export const place = {
  get: (key) => new URLSearchParams(location.hash.slice(1)).get(key),
  set(values) {
    const kept = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(values)) kept.set(key, value);
    history.replaceState(null, "", `#${kept}`);
  },
};

export function clock(seconds) {
  const text = new Date(Math.round(seconds * 10) * 100).toISOString().slice(11, 21);
  return text.replace(/^00:0?|^0/, "");
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Two players, of which one takes over from the other at the same time. */
export function soundCard({ track, seconds, before, after }) {
  const players = Object.entries({ Before: before, After: after }).map(([ariaLabel, src]) => element("audio", { controls: true, src, ariaLabel }));
  for (const [player, other] of [players, players.toReversed()]) {
    player.onplay = () => {
      if (!other.paused) player.currentTime = other.currentTime;
      other.pause();
    };
  }
  const figures = players.map((player) => element("div", { className: "stack tight" }, player.ariaLabel, player));
  const heading = element("h2", {}, `Sound track ${track}, from ${clock(seconds)}`);
  return element("article", { className: "panel stack tight" }, heading, element("div", { className: "row" }, ...figures));
}

async function decode(url) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return image;
}

export class Viewer {
  #pictures = { before: [], after: [] };
  #latest = null;
  #focus = [0.5, 0.5];
  #wipe = 0.5;
  #showsAfter = true;
  #timer = 0;
  #rate = 25;
  #drag = null;

  constructor(root) {
    this.root = root;
    this.stage = root.querySelector(".stage");
    this.handle = root.querySelector(".handle");
    this.controls = root.querySelector(".viewer-controls");
    /** Called when Loop is switched, for a page that has to fetch the other frames. */
    this.onloop = () => {};

    this.controls.onchange = (event) => {
      this.#remember();
      if (event.target.name !== "loop") return;
      this.#play();
      this.onloop();
    };
    this.stage.onpointerdown = (event) => this.#press(event);
    this.stage.onpointermove = (event) => this.#move(event);
    this.stage.onpointerup = () => this.#release();
    this.stage.onpointercancel = () => (this.#drag = null);
    this.stage.onkeydown = (event) => this.#key(event);
    for (const name of ["pageshow", "hashchange"]) addEventListener(name, () => this.#recall());
    this.#recall();
  }

  get looping() {
    return this.controls.loop.checked;
  }

  get #view() {
    return this.controls.view.value;
  }

  get #zoom() {
    return Number(this.controls.zoom.value);
  }

  /** Show two lists of picture URLs. `focus` is where zooming should look, from 0 to 1 across and down. */
  async show({ before, after, rate, label, focus }) {
    const decoding = (this.#latest = Promise.all([before, after].map((urls) => Promise.all(urls.map(decode)))));
    const loops = await decoding;
    if (decoding !== this.#latest) return;
    this.#pictures = { before: loops[0], after: loops[1] };
    this.#rate = rate;
    this.#focus = focus ?? this.#focus;
    this.root.style.setProperty("--shape", loops[1][0].width / loops[1][0].height);
    this.root.querySelector(".after .tag").textContent = label ? `After: ${label}` : "After";
    this.root.classList.remove("blank");
    this.say("");
    this.#layOut();
    this.#play();
  }

  /** Show the current frame of a video that has before on its left and after on its right. */
  showHalves(video) {
    clearInterval(this.#timer);
    const [width, height] = [video.videoWidth / 2, video.videoHeight];
    this.root.querySelectorAll("canvas").forEach((canvas, half) => {
      Object.assign(canvas, { width, height }).getContext("2d").drawImage(video, -half * width, 0);
    });
  }

  /** Put a message over the picture. With `blank`, the picture is out of date and is hidden. */
  say(message, { busy = false, blank = false } = {}) {
    this.root.querySelector(".viewer-status").textContent = message;
    this.root.classList.toggle("busy", busy);
    if (blank) this.root.classList.add("blank");
  }

  #play() {
    clearInterval(this.#timer);
    const last = this.#pictures.after.length - 1;
    if (last >= 0) this.#paint(0);
    if (!this.looping || last < 1) return;
    // The loop runs there and back, so that no jump distracts from flicker.
    let tick = 0;
    const advance = () => this.#paint((last - Math.abs((++tick % (2 * last)) - last)) / (last + 1));
    this.#timer = setInterval(advance, 1000 / Math.max(this.#rate, 5));
  }

  /** `share` is a position in the loop, since the two sides may have different frame rates. */
  #paint(share) {
    for (const [side, images] of Object.entries(this.#pictures)) {
      const image = images[Math.floor(share * images.length + 1e-6)];
      const canvas = this.root.querySelector(`.${side} canvas`);
      Object.assign(canvas, { width: image.width, height: image.height });
      canvas.getContext("2d").drawImage(image, 0, 0);
    }
  }

  #layOut() {
    const [view, { style }] = [this.#view, this.root];
    const wipe = view === "toggle" ? Number(!this.#showsAfter) : this.#wipe;
    this.root.dataset.view = view;
    this.root.classList.toggle("zoomed", this.#zoom > 1);
    style.setProperty("--wipe", `${wipe * 100}%`);
    style.setProperty("--zoom", this.#zoom);
    style.setProperty("--focus", this.#focus.map((share) => `${share * 100}%`).join(" "));
    this.root.querySelector(".before").hidden = view !== "side" && wipe === 0;
    this.root.querySelector(".after").hidden = view !== "side" && wipe === 1;
    this.handle.hidden = view !== "wipe";
    this.handle.ariaValueNow = Math.round(this.#wipe * 100);
  }

  #remember() {
    const wipe = Math.round(this.#wipe * 100);
    place.set({ view: this.#view, zoom: this.#zoom, wipe, loop: Number(this.looping) });
    this.#layOut();
  }

  #recall() {
    for (const name of ["view", "zoom"]) {
      const radios = [...this.controls[name]];
      (radios.find((radio) => radio.value === place.get(name)) ?? radios[0]).checked = true;
    }
    this.controls.loop.checked = place.get("loop") === "1";
    this.#wipe = clamp((place.get("wipe") ?? 50) / 100 || 0);
    this.#layOut();
    this.#play();
  }

  #press(event) {
    if (!event.isPrimary || event.button) return;
    const wipes = this.handle.contains(event.target) || (this.#view === "wipe" && this.#zoom === 1);
    this.#drag = { wipes, start: event, last: event, moved: false };
    this.stage.setPointerCapture(event.pointerId);
    if (wipes && event.pointerType === "mouse" && !this.handle.contains(event.target)) this.#wipeTo(event);
  }

  #move(event) {
    const drag = this.#drag;
    if (!drag || !event.isPrimary) return;
    const [across, down] = [Math.abs(event.x - drag.start.x), Math.abs(event.y - drag.start.y)];
    // A finger that sets off up or down is scrolling the page, and must not move the wipe.
    drag.moved ||= drag.wipes ? across > Math.max(SLOP_PIXELS, down) : across + down > SLOP_PIXELS;
    if (!drag.moved) return;
    if (drag.wipes) {
      this.#wipeTo(event);
    } else {
      const pane = this.root.querySelector(".pane:not([hidden])").getBoundingClientRect();
      this.#pan((drag.last.x - event.x) / pane.width, (drag.last.y - event.y) / pane.height);
    }
    drag.last = event;
  }

  #release() {
    if (this.#drag && !this.#drag.moved && this.#view === "toggle") this.#showsAfter = !this.#showsAfter;
    this.#drag = null;
    this.#remember();
  }

  #wipeTo(event) {
    const box = this.stage.getBoundingClientRect();
    this.#wipe = clamp((event.x - box.left) / box.width);
    this.#layOut();
  }

  #pan(across, down) {
    const travel = this.#zoom - 1;
    if (travel) this.#focus = [clamp(this.#focus[0] + across / travel), clamp(this.#focus[1] + down / travel)];
    this.#layOut();
  }

  #key(event) {
    if (event.ctrlKey || event.altKey || event.metaKey) return;
    const [arrow, zoomStep] = [ARROWS[event.key], { "+": 1, "=": 1, "-": -1 }[event.key]];
    const end = { Home: 0, End: 1 }[event.key];
    if (event.target === this.handle && (arrow || end !== undefined)) {
      this.#wipe = end ?? clamp(this.#wipe + (arrow[0] - arrow[1]) / 20);
    } else if (arrow && this.#zoom > 1) {
      this.#pan(arrow[0] / 10, arrow[1] / 10);
    } else if (zoomStep) {
      this.controls.zoom.value = ZOOMS[ZOOMS.indexOf(this.#zoom) + zoomStep] ?? this.#zoom;
    } else if (event.key === " ") {
      this.#showsAfter = this.#view === "toggle" && !this.#showsAfter;
      this.controls.view.value = "toggle";
    } else {
      return;
    }
    event.preventDefault();
    this.#remember();
  }
}

// A Copy button copies the command beside it. navigator.clipboard is missing over plain HTTP; this is not.
addEventListener("click", ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  target.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

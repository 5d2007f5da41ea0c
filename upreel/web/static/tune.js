import { Viewer, clock, duration, place } from "/viewer/viewer.js";
import { $, api, element, tell } from "./page.js";
import { Settings } from "./settings.js";
import { Timeline } from "./timeline.js";

const SLOW_MS = 12_000;
const SLOW = "Still working. A long file is read as far as this moment, and a new model is downloaded first.";

// The server keeps one piece of work for each client, so whatever this page asks for replaces the last.
const client = String(Math.random());
const query = new URLSearchParams(location.search);
const paths = query.getAll("path");
const [video, overwrite, dialog] = [$("#video"), $("#replace input"), $("dialog")];

const viewer = new Viewer($(".viewer"));
const timeline = new Timeline(redraw);
const settings = new Settings($("#settings"), JSON.parse($("#settings").dataset.presets), changed);
const costs = new Map();
let latest = 0;
let findings = null;

const request = () => ({ paths, options: settings.options, overwrite: overwrite.checked });
const sentence = (text) => text[0].toUpperCase() + text.slice(1);

function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, count)) / 3));
  return `${Number((count / 1000 ** power).toPrecision(2))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

function changed() {
  const tuned = new URLSearchParams([...paths.map((path) => ["path", path]), ["tuned", 1], ...settings.texts]);
  history.replaceState(null, "", `?${tuned}${location.hash}`);
  query.set("tuned", 1);
  redraw();
}

function showFindings({ inspection, seconds, sample }) {
  // The output is left out because it describes the default settings, not those in the form.
  const rows = inspection.description.filter(([label]) => label !== "Output");
  $("#findings dl").replaceChildren(
    ...rows.flatMap(([label, words]) => [element("dt", { textContent: label }), element("dd", { textContent: words })]),
  );
  $("#sample").textContent = sample ? `In a sample, from ${sample.map(clock).join(" to ")}` : "";
  const { suggested_preset: preset, suggestion_reason: reason, suggested_options: options } = inspection;
  tell($("#advice"), preset && `The preset \`${preset}\` should suit it: ${reason}.`);
  timeline.span(seconds, sample ? (sample[0] + sample[1]) / 2 : seconds / 3);
  if (!query.has("tuned") && !settings.texts.length) settings.suggest(preset, options);
}

function showWarnings(warnings) {
  $("#warnings").replaceChildren(...warnings.map((each) => tell(element("p", { className: "note" }), sentence(each))));
  $("#warnings").hidden = !warnings.length;
}

function showCost({ seconds, output_bytes, free_bytes }, { width, height }) {
  const room = output_bytes > free_bytes ? `, but only ${bytes(free_bytes)} is free. Make room first` : "";
  $("#cost").textContent = `${width}×${height}. About ${duration(seconds)} and roughly ${bytes(output_bytes)}${room}.`;
}

/** Inspect if need be, check the settings, draw the moment, and estimate. A later call abandons the rest. */
async function redraw() {
  const turn = ++latest;
  const ask = async (call, body) => {
    const answer = await api(call, body);
    if (turn !== latest) throw new Error("replaced");
    return answer;
  };
  let report = (message) => viewer.say(message, { blank: true });
  const slow = setTimeout(() => turn === latest && $(".viewer.busy") && viewer.say(SLOW, { busy: true }), SLOW_MS);
  try {
    $("#cost").textContent = "";
    if (!findings) {
      viewer.say("Looking at the video…", { busy: true, blank: true });
      $("#findings dl").replaceChildren();
      $("#sample").textContent = "Nothing yet";
      showFindings((findings = await ask("POST /inspect", { path: video.value, client })));
    }
    const { options } = request();
    viewer.say(viewer.looping ? "Making the loop…" : "Restoring this moment…", { busy: true });
    report = (message) => {
      tell($("#mistake"), message);
      viewer.say("There is no preview with these settings. See the note by the Restore button.", { blank: true });
    };
    $(".command code").textContent = (await ask("POST /command", request())).command;
    tell($("#mistake"), null);
    const pictures = await ask("POST /preview", { path: video.value, options, seconds: timeline.seconds, loop: viewer.looping, client });
    showWarnings([...new Set([...findings.inspection.warnings, ...pictures.warnings])]);
    await viewer.show(pictures);
    if (turn !== latest) return;

    report = (message) => tell($("#cost"), `No estimate: ${message}`);
    $("#cost").textContent = "Working out the time and disk space…";
    const key = JSON.stringify(options);
    if (!costs.has(key)) costs.set(key, await ask("POST /estimate", { paths: [video.value, ...paths], options, client }));
    showCost(costs.get(key), pictures);
  } catch (error) {
    if (turn === latest) report(error.message);
  }
  clearTimeout(slow);
}

async function restore() {
  const { jobs, refusals } = await api("POST /jobs", request());
  $("#replace").hidden &&= !refusals.some((refusal) => refusal.includes("--overwrite"));
  const more = refusals.length > 1 ? ` (and ${refusals.length - 1} more were refused)` : "";
  const refusal = refusals[0]?.replace(/give --overwrite.*/, "to redo it, tick Replace beside the Restore button");
  if (!jobs.length) throw new Error(refusal + more);
  if (refusal) sessionStorage.refused = `Not queued: ${refusal}${more}`;
  location.assign(jobs.length === 1 && !refusals.length ? `/jobs/${jobs[0].id}` : "/queue");
}

async function savePreset() {
  const name = $("#preset-name").value.trim().toLowerCase();
  await api(`PUT /presets/${encodeURIComponent(name)}`, { options: settings.options });
  if (!(name in settings.presets)) $("#preset").append(new Option(name));
  settings.presets = await api("GET /presets");
  settings.fill(new Map([["preset", name]]));
  dialog.close();
  changed();
}

$("#restore").onclick = async ({ target }) => {
  target.disabled = true;
  await restore().catch((error) => tell($("#mistake"), error.message));
  target.disabled = false;
};
$("#save").onclick = () => dialog.showModal();
dialog.onsubmit = (event) => {
  if (event.submitter.formMethod === "dialog") return;
  event.preventDefault();
  savePreset().catch((error) => tell($(".note", dialog), error.message));
};
overwrite.onchange = redraw;
viewer.onloop = () => viewer.looping && redraw();
video.onchange = () => {
  place.set({ video: video.selectedIndex, t: "" });
  findings = null;
  changed();
};

video.selectedIndex = Math.min(Number(place.get("video")) || 0, video.length - 1);
settings.fill(query);
redraw();

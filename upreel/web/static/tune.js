import { Viewer, clock, duration, element, place, soundCard } from "/viewer/viewer.js";
import { $, api, confirmed, tell } from "./page.js";
import { Pins } from "./pins.js";
import { managePresets } from "./presets.js";
import { Scenes } from "./scenes.js";
import { Settings } from "./settings.js";
import { Timeline } from "./timeline.js";

const SLOW_MS = 12_000;
const SLOW = "Still working. A long file is read as far as this moment, and a new model is downloaded first.";
const OUTLINE_HEAD_START_MS = 4000;
const KEPT_PICTURES = 24;

// The server keeps one piece of work for each client, so whatever this page asks for replaces the last.
const client = String(Math.random());
const query = new URLSearchParams(location.search);
const paths = query.getAll("path");
const [chooser, overwrite, restore] = [$("#video"), $("#replace input"), $("#restore")];

const viewer = new Viewer($(".viewer"));
const timeline = new Timeline(redraw);
const settings = new Settings($("#settings"), changed);
settings.texts = Object.fromEntries(query);
const scenes = new Scenes(settings, timeline, changed);
const pins = new Pins(settings, changed);
const [pictures, unreadable, mayDownload] = [new Map(), new Set(), new Set()];
let [latest, videos, inspection, asked] = [0, [], {}, null];

const request = (texts = settings.texts) => ({ paths, options: settings.optionsOf(texts), overwrite: overwrite.checked });
const shown = () => videos[chooser.selectedIndex];
const about = (texts = settings.texts) => ({ path: shown().path, options: { ...settings.optionsOf(texts), ...shown().options } });
const moment = (texts) => ({ ...about(texts), seconds: timeline.seconds, loop: viewer.looping, explain: true });
const keyOf = (texts) => JSON.stringify([moment(texts), scenes.shots]);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const notes = (messages) => messages.map((each) => tell(element("p", { className: "note" }), each));
const toDownload = (proposal) => proposal.downloads.filter((name) => !mayDownload.has(name));

function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, count)) / 3));
  return `${Number((count / 1000 ** power).toPrecision(2))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

function whereTo({ path, output }) {
  const [, folder, name] = output.match(/(.*\/)(.*)/s);
  return path.replace(/[^/]*$/, "") === folder ? `beside its source${name && `, as ${name}`}` : `to ${output}`;
}

function keepInAddress(texts) {
  history.replaceState(null, "", `?${new URLSearchParams([...paths.map((path) => ["path", path]), ...Object.entries(texts)])}${location.hash}`);
}

/** What would come of the request. That takes a while for thousands of videos, so it is asked once for each change. */
function propose() {
  asked ??= api("POST /command", request());
  return asked;
}

function changed() {
  asked = null;
  keepInAddress(settings.texts);
  redraw();
}

function showProposal(proposal) {
  const { command, to_do: count, done, refusals } = proposal;
  videos = proposal.videos;
  if ([...chooser.options].map(({ text }) => text).join() !== videos.map(({ name }) => new Option(name).text).join()) {
    chooser.replaceChildren(...videos.map(({ name, path }) => new Option(name, path)));
    chooser.selectedIndex = Math.min(Number(place.get("video")) || 0, videos.length - 1);
  }
  settings.isBatch = videos.length > 1;
  chooser.parentElement.hidden = !settings.isBatch;
  $(".command code").textContent = command;
  restore.textContent = settings.isBatch && count ? `Restore ${counted(count, "video")}` : "Restore";
  $("#replace").hidden = !proposal.needs_overwrite && !overwrite.checked;
  const skipped = done && (settings.isBatch ? `${counted(done, "video")} had these settings already.` : "It has been restored with these settings.");
  const others = refusals.length > 2 && `${refusals.length - 2} more will be left out too.`;
  $("#refusals").replaceChildren(...notes([skipped, ...refusals.slice(0, 2), others].filter(Boolean)));
}

/** The findings of the video that is shown. A change of settings waits for them, so as not to start them anew. */
function inspect() {
  const key = JSON.stringify([shown().path, shown().options, ...["content", "origin", "source_fps"].map((name) => settings.texts[name])]);
  if (inspection.key === key) return inspection.answer;
  viewer.say("Looking at the video…", { busy: true, blank: true });
  $("#summary").textContent = "Looking at the video…";
  settings.findings = null;
  const own = (inspection = { key, answer: api("POST /inspect", { ...about(), client }) });
  own.answer.catch(() => (own.key = null));
  return own.answer;
}

function showFindings(findings) {
  const { inspection, seconds, sample, files } = findings;
  if (findings !== settings.findings) timeline.span(seconds, findings.moment);
  settings.findings = findings;
  settings.render();
  scenes.open(shown(), findings);
  $("#summary").textContent = inspection.summary;
  $("#listen").hidden = !inspection.tracks.some(({ kind }) => kind === "audio");
  const sources = [sample && `Judged by the part from ${sample.map(clock).join(" to ")}.`, ...files.map((file) => `${file} sets options too.`)];
  tell($("#sample"), sources.filter(Boolean).join(" "));
}

async function showPictures(made) {
  const rows = made.description.flatMap(([label, words]) => [element("dt", {}, label), element("dd", {}, words)]);
  $("#facts dl").replaceChildren(...rows);
  $("#treatment").textContent = made.treatment;
  $("#warnings").replaceChildren(...notes([...new Set([...settings.findings.warnings, ...made.warnings])]));
  await viewer.show(made);
}

function showCost({ videos: count, seconds, output_bytes, working_bytes, free_bytes, left_out }) {
  const needed = output_bytes + working_bytes;
  const room = needed > free_bytes ? ` It needs ${bytes(needed)} as it works, but only ${bytes(free_bytes)} is free.` : "";
  const cost = `About ${duration(seconds)} and ${bytes(output_bytes)}, with ${bytes(working_bytes)} more while it works.`;
  $("#cost").textContent = count ? (room ? cost.replace(/, with.*/, ".") + room : cost) : "";
  $("#refusals").append(...notes(left_out.slice(0, 2)));
}

/** Check the request, inspect if need be, draw the moment, and estimate. A later call abandons the rest. */
async function redraw() {
  const turn = ++latest;
  const current = async (promise) => {
    const answer = await promise;
    if (turn !== latest) throw new Error("replaced");
    return answer;
  };
  const drawn = async (texts) => {
    await current(scenes.saved.catch(() => {}));
    const key = keyOf(texts);
    if (!pictures.has(key)) pictures.set(key, await current(api("POST /preview", { ...moment(texts), client })));
    if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
    return pictures.get(key);
  };
  const refuse = (message) => {
    tell($("#mistake"), message);
    viewer.say("There is no preview. See the note by the Restore button.", { blank: true });
  };
  const refuseAll = (message) => {
    refuse(message);
    $(".command code").textContent = "";
    restore.disabled = paths.length === 1 && message.startsWith(`${paths[0]}: `);
    if (!settings.findings) $("#summary").textContent = restore.disabled ? "This cannot be read as a video." : "";
  };
  let report = refuseAll;
  const slow = setTimeout(() => turn === latest && $(".viewer.busy") && viewer.say(SLOW, { busy: true }), SLOW_MS);
  try {
    pins.render();
    $("#cost").textContent = $("#treatment").textContent = "";
    $("#sounds").replaceChildren();
    if (settings.findings && pictures.has(keyOf())) showPictures(pictures.get(keyOf()));
    else if (settings.findings) viewer.say(viewer.looping ? "Making the loop…" : "Restoring this moment…", { busy: true });
    const proposal = await current(propose());
    showProposal(proposal);
    tell($("#mistake"), null);
    restore.disabled = false;
    tell($("#output"), shown().output && `${settings.isBatch ? "This one" : "The result"} goes ${whereTo(shown())}`);
    tell($("#download p"), toDownload(proposal).length && `${toDownload(proposal).join(" and ")} must be downloaded first.`);
    $("#download").hidden = !toDownload(proposal).length;
    $("#download .primary").onclick = () => {
      for (const name of proposal.downloads) mayDownload.add(name);
      redraw();
    };

    if (settings.isBatch) report = passOver;
    showFindings(await current(inspect()));
    report = refuse;
    if (toDownload(proposal).length) return viewer.say("There is no preview until the model is here.", { blank: true });
    if (!pictures.has(keyOf())) viewer.say(viewer.looping ? "Making the loop…" : "Restoring this moment…", { busy: true });
    await current(showPictures(await drawn(settings.texts)));

    report = (message) => tell($("#cost"), `No estimate: ${message}`);
    $("#cost").textContent = "Working out the time and disk space…";
    // The outline is read only while nothing else is asked for, so a short video's is waited for.
    await current(Promise.race([scenes.find({ ...about(), client }), new Promise((resolve) => setTimeout(resolve, OUTLINE_HEAD_START_MS))]));
    for (const texts of pins.all.filter((each) => !pictures.has(keyOf(each)))) {
      const check = await current(api("POST /command", request(texts)).catch(() => null));
      if (check && !toDownload(check).length) await current(drawn(texts).catch(() => null));
    }
    showCost(await current(api("POST /estimate", { ...request(), client })));
  } catch (error) {
    if (turn === latest) report(error.message);
  } finally {
    clearTimeout(slow);
  }
}

/** In a batch, a video that cannot be read gives way to the next, unless it was asked for. */
async function passOver(message) {
  const wasTried = unreadable.has(shown().path);
  unreadable.add(shown().path);
  const next = videos.findIndex(({ path }) => !unreadable.has(path));
  $("#summary").textContent = "This cannot be read as a video.";
  if (!wasTried && next >= 0 && !place.get("video")) {
    chooser.selectedIndex = next;
    return redraw();
  }
  viewer.say(message, { blank: true });
  const turn = latest;
  await api("POST /estimate", { ...request(), client }).then((cost) => turn === latest && showCost(cost), () => {});
}

async function submit() {
  await scenes.saved;
  const missing = toDownload(await propose());
  if (missing.length && !(await confirmed(`${missing.join(" and ")} must be downloaded first.`, "Download and restore"))) return;
  const { jobs, refusals } = await api("POST /jobs", request());
  const more = refusals.length > 1 ? ` (and ${refusals.length - 1} more were refused)` : "";
  if (!jobs.length) throw new Error(refusals[0] ? refusals[0] + more : "Nothing here is left to restore.");
  if (refusals.length) sessionStorage.refused = `Not queued: ${refusals[0]}${more}`;
  delete sessionStorage.ticks;
  location.assign(jobs.length === 1 && !refusals.length ? `/jobs/${jobs[0].id}` : "/queue");
}

restore.onclick = async () => {
  restore.disabled = true;
  await submit().catch((error) => {
    asked = null;
    tell($("#mistake"), error.message);
    $("#replace").hidden &&= !error.message.includes("choose Replace");
  });
  restore.disabled = false;
};
$("#listen").onclick = async () => {
  const turn = latest;
  $("#sounds").replaceChildren(...notes(["Mending the sound around this moment…"]));
  const cards = await api("POST /sound", { ...about(), seconds: timeline.seconds, client }).then(
    (sounds) => (sounds.length ? sounds.map(soundCard) : notes(["These settings change nothing in the sound here."])),
    (error) => notes([error.message]),
  );
  if (turn !== latest) return;
  redraw(); // Listening has replaced whatever was under way.
  $("#sounds").replaceChildren(...cards);
};
$("#download button:not(.primary)").onclick = () => {
  settings.change({ model: "lite", model_option: "", lora: "", pre_model: "", interpolator: settings.texts.interpolator && "built-in" });
  changed();
};
addEventListener("pagehide", () => navigator.sendBeacon(`/api/v1/abandon?client=${client}`));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
overwrite.onchange = changed;
viewer.onloop = () => viewer.looping && redraw();
chooser.onchange = () => {
  place.set({ video: chooser.selectedIndex, t: "" });
  settings.findings = null;
  inspection = {};
  scenes.close();
  redraw();
};
managePresets(settings, (texts) => {
  keepInAddress(texts);
  location.reload();
});
redraw();

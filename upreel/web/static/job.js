import { Viewer, place } from "/viewer/viewer.js";
import { keepFresh } from "./live.js";
import { $, api } from "./page.js";
import { Timeline } from "./timeline.js";

const { job, state } = $("#heading").dataset;

function showMoments(viewer) {
  const client = String(Math.random());
  const timeline = new Timeline(() => draw(timeline.seconds));
  let latest = 0;

  async function draw(seconds) {
    const turn = ++latest;
    viewer.say("Finding this moment…", { busy: true });
    try {
      const pictures = await api(`POST /jobs/${job}/moment`, { seconds, loop: viewer.looping, client });
      if (turn !== latest) return;
      timeline.span(pictures.length_seconds, pictures.seconds);
      await viewer.show(pictures);
      viewer.say(pictures.warnings.join(" "));
    } catch (error) {
      if (turn === latest) viewer.say(error.message, { blank: true });
    }
  }

  viewer.onloop = () => viewer.looping && draw(timeline.seconds);
  draw(place.get("t") && Number(place.get("t")));
}

if (state !== "done") {
  addEventListener("refreshed", () => $("#heading").dataset.state === "done" && location.reload());
  keepFresh();
} else if ($(".viewer")) {
  showMoments(new Viewer($(".viewer")));
}

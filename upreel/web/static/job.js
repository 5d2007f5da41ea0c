import { Viewer, place } from "/viewer/viewer.js";
import { keepFresh } from "./live.js";
import { $, api } from "./page.js";
import { Timeline } from "./timeline.js";

const { job, state } = $("#heading").dataset;

function showMoments(viewer) {
  const client = String(Math.random());
  const timeline = new Timeline(() => (video.paused ? draw(timeline.seconds) : play(timeline.seconds)));
  const [video, parts] = [$("video"), $("#part")];
  let [latest, playedFrom] = [0, 0];

  async function draw(seconds) {
    const turn = ++latest;
    viewer.say("Finding this moment…", { busy: true });
    try {
      const pictures = await api(`POST /jobs/${job}/moment`, { name: parts.value, seconds, loop: viewer.looping, client });
      if (turn !== latest) return;
      timeline.span(pictures.length_seconds, pictures.seconds);
      await viewer.show(pictures);
      viewer.say(pictures.warnings.join(" "));
      $("#play").disabled = false;
    } catch (error) {
      if (turn === latest) viewer.say(error.message, { blank: true });
    }
  }

  // The server encodes both as one video from that time on, since a browser plays few of their own formats.
  function play(seconds) {
    const turn = ++latest;
    video.src = `/api/v1/jobs/${job}/play?${new URLSearchParams({ name: parts.value, seconds: (playedFrom = seconds) })}`;
    video.play().catch(() => {
      if (turn !== latest) return;
      stop();
      viewer.say("This browser cannot play it. Download it instead.");
    });
    $("#play").textContent = "Pause";
    (function paint() {
      if (turn !== latest) return;
      if (video.readyState >= video.HAVE_CURRENT_DATA) viewer.showHalves(video);
      if (!$("#moment:active, #now:focus")) timeline.show(playedFrom + video.currentTime);
      requestAnimationFrame(paint);
    })();
  }

  function stop() {
    latest++;
    video.removeAttribute("src");
    video.load();
    $("#play").textContent = "Play";
  }

  function jump(name, seconds) {
    stop();
    place.set({ part: (parts.value = name), t: seconds ?? "" });
    draw(seconds);
  }

  $("#play").onclick = () => (video.paused ? play(timeline.seconds) : jump(parts.value, timeline.seconds));
  video.onended = () => jump(parts.value, 0);
  parts.onchange = () => jump(parts.value, null);
  for (const note of document.querySelectorAll("[data-seconds]")) {
    note.onclick = () => {
      jump(note.dataset.part, Number(note.dataset.seconds));
      viewer.root.scrollIntoView({ block: "nearest" });
    };
  }
  viewer.onloop = () => viewer.looping && jump(parts.value, timeline.seconds);
  parts.selectedIndex = Math.max(0, [...parts.options].findIndex(({ value }) => value === place.get("part")));
  draw(place.get("t") ? Number(place.get("t")) : null);
}

function showReport() {
  const { theme } = document.documentElement.dataset;
  $(".report")?.setAttribute("src", `/api/v1/jobs/${job}/report${theme && `?scheme=${theme}`}`);
}
showReport();
$("#theme").onclick = () => setTimeout(showReport);

if (state !== "done") {
  addEventListener("refreshed", () => $("#heading").dataset.state === "done" && location.reload());
  keepFresh();
} else if ($(".viewer")) {
  showMoments(new Viewer($(".viewer")));
}

import { clock } from "/viewer/viewer.js";
import { $, api } from "./page.js";

const choice = $("#choice");

function count() {
  const ticked = new FormData(choice).getAll("path").length;
  $(".chosen").hidden = !ticked;
  $(".chosen strong").textContent = `${ticked} chosen`;
}
choice.onchange = count;
choice.onreset = () => setTimeout(count);
addEventListener("pageshow", count);

// A length means opening the file, so it is asked for only when its tile comes into view.
const watcher = new IntersectionObserver((entries) => {
  for (const { target: tile } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(tile);
    api(`GET /files/facts?${new URLSearchParams({ path: tile.dataset.path })}`).then(
      ({ seconds, width, height }) => {
        $(".length", tile).textContent = seconds ? clock(Math.ceil(seconds)).slice(0, -2) : "";
        $(".facts", tile).textContent = `${width}×${height} · `;
      },
      (error) => Object.assign($(".length", tile), { textContent: "Cannot be read", title: error.message }),
    );
  }
});
for (const tile of document.querySelectorAll(".tile.video")) watcher.observe(tile);

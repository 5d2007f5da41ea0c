import { clock } from "/viewer/viewer.js";
import { $, api } from "./page.js";

// Ticks are kept for the tab, so that they outlast a move to another page or folder.
const boxes = document.querySelectorAll("#choice [name=path]");
const ticks = () => JSON.parse(sessionStorage.ticks ?? "[]");

function show(ticked = ticks()) {
  sessionStorage.ticks = JSON.stringify(ticked);
  for (const box of boxes) box.checked = ticked.includes(box.value);
  $(".chosen").hidden = !ticked.length;
  $(".chosen strong").textContent = `${ticked.length} chosen`;
}
$("#choice").onchange = ({ target: { value, checked } }) => show(checked ? [...ticks(), value] : ticks().filter((path) => path !== value));
$("#clear").onclick = () => show([]);
$("#continue").onclick = () => location.assign(`/tune?${new URLSearchParams(ticks().map((path) => ["path", path]))}`);
addEventListener("pageshow", () => show());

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
for (const tile of document.querySelectorAll(".tile[data-path]")) watcher.observe(tile);

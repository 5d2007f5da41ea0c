import { keepFresh, refresh } from "./live.js";
import { $, warn } from "./page.js";

const search = $("#search");
search.oninput = search.onsubmit = (event) => {
  event.preventDefault();
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(search))}`);
  refresh();
};

// Tune leaves word here of any videos that were refused while the others were queued.
warn(sessionStorage.refused);
delete sessionStorage.refused;
keepFresh();

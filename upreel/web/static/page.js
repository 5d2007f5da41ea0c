// What every screen shares: calling the API, and saying what went wrong.

import { element } from "/viewer/viewer.js";

export const $ = (selector, within = document) => within.querySelector(selector);
export const UNREACHABLE = "upreel does not answer. Check that `upreel serve` is still running.";

/** The parsed answer to a call such as "POST /jobs". A refusal is thrown as an Error with its one line. */
export async function api(call, body) {
  const [method, route] = call.split(" ");
  const sending = body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  const response = await fetch(`/api/v1${route}`, { method, ...sending }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.error ?? "Something went wrong in upreel. Its terminal has the details.");
  return answer;
}

/** Put a message in an element, with what it has in backquotes as code. With none, the element is hidden. */
export function tell(target, message) {
  const parts = (message || "").split("`").map((textContent, n) => (n % 2 ? element("code", { textContent }) : textContent));
  target.replaceChildren(...parts);
  target.hidden = !message;
  return target;
}

export function warn(message) {
  tell($("#alert p"), message);
  $("#alert").hidden = !message;
}

$("#alert button").onclick = () => warn(null);

/** Whether the user answers a question with the button that is labelled `yes`. */
export function confirmed(question, yes) {
  const dialog = $("#question");
  [$("p", dialog).textContent, $(".primary", dialog).textContent, dialog.returnValue] = [question, yes, ""];
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// By its second click, a double click may be over another row's button, or over one that does the opposite.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button, .button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

// A picture that may not exist stays invisible until it has loaded, leaving the icon behind it in view.
const reveal = (image) => image.matches?.("img[data-optional]") && image.classList.toggle("loaded", image.naturalWidth > 0);
for (const name of ["load", "error"]) document.addEventListener(name, ({ target }) => reveal(target), true);
[...document.images].forEach(reveal);

// The cookie has the token now. Taking it out of the address keeps it from bookmarks and screenshots.
const here = new URL(location);
if (here.searchParams.has("token")) {
  here.searchParams.delete("token");
  history.replaceState(null, "", here);
}

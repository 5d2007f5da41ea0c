// Keeping a screen up to date. The server renders it again, and its data-live parts are patched in place,
// which leaves focus, scrolling and open menus as they were.

import { $, UNREACHABLE, api, confirmed, warn } from "./page.js";

const INTERVAL_MS = 1500;
let latest = 0;
let isDown = false;

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("img.loaded")) fresh.classList.add("loaded");
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const unmatched = [...old.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const at = unmatched.findIndex((each) => each.nodeName === child.nodeName && each.id === child.id);
    if (at < 0) return child;
    const [match] = unmatched.splice(at, 1);
    patch(match, child);
    return match;
  });
  for (const child of unmatched) child.remove();
  children.forEach((child, at) => child === old.childNodes[at] || old.insertBefore(child, old.childNodes[at] ?? null));
  if (old.matches("select:not(:focus)")) old.value = $("[selected]", old).value;
}

export async function refresh() {
  const turn = ++latest;
  const response = await fetch(location.href).catch(() => null);
  const fresh = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  if (turn !== latest) return;
  if (!response?.ok || isDown) warn(response?.ok ? null : ($(".note", fresh)?.textContent ?? UNREACHABLE));
  isDown = !response?.ok;
  if (isDown) return;
  const focused = document.activeElement;
  for (const part of document.querySelectorAll("[data-live]")) patch(part, fresh.getElementById(part.id));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  dispatchEvent(new Event("refreshed"));
}

export async function keepFresh() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    if (!document.hidden) await refresh().catch(() => warn(UNREACHABLE));
  }
}

async function steer(call, body) {
  document.body.ariaBusy = "true";
  warn(null);
  try {
    const { refusals: [refusal, ...others] = [] } = await api(call, body);
    if (refusal) warn(others.length ? `${refusal} (and ${others.length} more were refused)` : refusal);
    else if (call.endsWith("/forget") && location.pathname !== "/queue") return location.assign("/queue");
  } catch (error) {
    warn(error.message);
  }
  await refresh().finally(() => (document.body.ariaBusy = null));
}

addEventListener("click", async ({ target }) => {
  const { call, body, question } = target.dataset;
  if (!call || document.body.ariaBusy || (question && !(await confirmed(question, target.textContent)))) return;
  steer(call, body && JSON.parse(body));
});
addEventListener("change", ({ target: { dataset, value } }) => {
  if (dataset.priority) steer(`PUT /jobs/${dataset.priority}/priority`, { priority: value });
});

// This is not a module, so that it runs before the first paint and the other scheme never flashes.
document.documentElement.dataset.theme = localStorage.theme ?? "";

// A button does nothing until the screen's modules have run, so none is shown before then.
document.documentElement.classList.add("loading");
addEventListener("DOMContentLoaded", () => document.documentElement.classList.remove("loading"));

addEventListener("click", ({ target }) => {
  if (!target.closest("#theme")) return;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.theme || system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = localStorage.theme = other === system ? "" : other;
});

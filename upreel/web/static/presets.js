// Saving, renaming and deleting the user's presets. Each ends by loading Tune again, with the list as it now is.

import { $, api, confirmed, tell } from "./page.js";
import { NO_PRESET } from "./settings.js";

const OF_ONE_VIDEO = ["start", "end", "duration", "date", "title"];
const route = (name) => `/presets/${encodeURIComponent(name)}`;

export function managePresets(settings, reloadWith) {
  const [dialog, input] = [$("#preset-dialog"), $("#preset-name")];
  const chosen = () => settings.texts.preset;
  let isRenaming = false;

  async function save(name) {
    if (!name) throw new Error("Name: write a letter or a digit at least");
    if (isRenaming && name === chosen()) return dialog.close();
    const isTaken = !settings.presets[name]?.about && Object.hasOwn(await api("GET /presets"), name);
    if (isTaken && !(await confirmed(`You have a preset called ${name}. Replace it?`, "Replace"))) return;
    const { texts } = settings;
    // What was suggested for one video is in view, and is what its user means to keep.
    const inView = Object.keys(settings.suggested).map((key) => [key, settings.inherited(key)]).filter(([, text]) => text);
    const shown = texts.preset || settings.isBatch ? texts : { preset: NO_PRESET, ...Object.fromEntries(inView), ...texts };
    await api(`PUT ${route(name)}`, { options: isRenaming ? { preset: chosen() } : settings.optionsOf(shown) });
    if (isRenaming) await api(`DELETE ${route(chosen())}`);
    const kept = Object.entries(texts).filter(([key]) => isRenaming || OF_ONE_VIDEO.includes(key));
    reloadWith({ ...Object.fromEntries(kept), preset: name });
  }

  for (const button of [$("#save"), $("#rename")]) {
    button.onclick = () => {
      isRenaming = button.id === "rename";
      $("h2", dialog).textContent = isRenaming ? `Rename ${chosen()}` : "Save these settings as a preset";
      tell($(".note", dialog), null);
      dialog.showModal();
    };
  }
  $("#delete").onclick = async () => {
    if (!(await confirmed(`Delete the preset ${chosen()}?`, "Delete"))) return;
    await api(`DELETE ${route(chosen())}`).catch(() => {}); // Another page may have deleted it.
    reloadWith({ ...settings.texts, preset: "" });
  };
  dialog.onsubmit = (event) => {
    if (event.submitter.formMethod === "dialog") return;
    event.preventDefault();
    save(input.value.trim().toLowerCase()).catch((error) => tell($(".note", dialog), error.message));
  };
}

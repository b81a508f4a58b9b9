// Lines that are typed and not yet saved. They outlive a reload, and closing the tab asks first.

import { change, isSaving, workspace } from "./workspace.js";

const saving = new Map(); // each draft's text that is on its way, and the outcome

export const draftOf = (page, line) => JSON.stringify([workspace.name, page.scan, page.number, line.number]);

/** Those of the pages that are there now. */
function all() {
  const starts = workspace.pages.map((page) => draftOf(page, { number: 0 }).slice(0, -2));
  return Object.keys(sessionStorage).filter((draft) => starts.some((start) => draft.startsWith(start)));
}

/** Resolves to whether it is saved. `then` gets its text, before that is shown. */
export function saveDraft(draft, then = () => {}) {
  const text = sessionStorage.getItem(draft);
  if (text === null) return Promise.resolve(true);
  if (saving.get(draft)?.text === text) return saving.get(draft).outcome;
  const [, , page, line] = JSON.parse(draft);
  const outcome = change(`pages/${page}/lines/${line}/type`, { text }, () => {
    if (sessionStorage.getItem(draft) === text) sessionStorage.removeItem(draft);
    saving.delete(draft);
    then(text);
  }).finally(() => saving.get(draft)?.outcome === outcome && saving.delete(draft));
  saving.set(draft, { text, outcome });
  return outcome;
}

export const saveDrafts = async () => (await Promise.all(all().map((draft) => saveDraft(draft)))).every(Boolean);

addEventListener("beforeunload", (event) => {
  if (isSaving() || all().length || document.querySelector("#typed-ahead textarea").value) event.preventDefault();
});

// The frame: which view shows, undoing, the example, and keeping up with other tabs.

import { showAlphabet } from "./alphabet.js";
import "./correcting.js";
import { byId } from "./dom.js";
import { showDrawing } from "./drawing.js";
import "./exporting.js";
import { dismissAll, tell } from "./notices.js";
import { showPages } from "./pages.js";
import { change, refresh, showAll, watch, workspace } from "./workspace.js";

const VIEWS = new Map([["alphabet", showAlphabet], ["draw", showDrawing], ["pages", showPages]]);
const POLL = 3000;

function show() {
  const asked = location.hash.slice(1).split("/")[0];
  const view = VIEWS.has(asked) ? asked : workspace.pages.length ? "pages" : "alphabet";
  if (view !== asked) history.replaceState(null, "", `#${view}`);
  for (const name of VIEWS.keys()) {
    byId(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === view ? "page" : null;
  }
  document.title = `${workspace.name} · twincaps`;
  byId("welcome").hidden = Boolean(workspace.classes.length || workspace.pages.length);
  byId("undo").disabled = !workspace.undo;
  byId("undo").title = workspace.undo ? `Undo: ${workspace.undo} (Ctrl+Z)` : "";
  return VIEWS.get(view)();
}

byId("undo").onclick = () => change("undo");
byId("erase").onclick = async () => {
  const question = "Erase what you have deleted, for good? Nothing that you did before now can then be undone.";
  byId("export-dialog").close();
  if (confirm(question)) await change("erase");
};
byId("example").onclick = async ({ target }) => {
  target.disabled = true;
  await change("example", {}, () => history.pushState(null, "", "#pages"));
  target.disabled = false;
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") dismissAll();
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
  if (!isUndo || event.target.closest("input, dialog")) return;
  event.preventDefault();
  byId("undo").click();
});
// A file that misses its target would otherwise take the page's place.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
addEventListener("unhandledrejection", ({ reason }) => tell(reason.message));
addEventListener("hashchange", showAll);

// The cookie holds the secret now, and the address bar need not show it.
if (location.search) history.replaceState(null, "", `/${location.hash}`);
watch(show);
await refresh();
// Not while a dialog is open: what it saves is then checked against what was there when it opened.
const poll = () => document.hidden || document.querySelector("dialog[open]") || refresh().catch(() => {});
addEventListener("focus", poll);
setInterval(poll, POLL);

// The frame: which view shows, the example, and keeping up with other tabs and the background.

import { showAlphabet } from "./alphabet.js";
import { showCheck } from "./checking.js";
import "./correcting.js";
import { byId } from "./dom.js";
import { showDrawing } from "./drawing.js";
import "./exporting.js";
import { showGroups } from "./groups.js";
import { dismiss, warn } from "./notices.js";
import { showPages } from "./pages.js";
import { showBook } from "./status.js";
import "./undoing.js";
import { change, refresh, showAll, watch, workspace } from "./workspace.js";

const VIEWS = { alphabet: showAlphabet, draw: showDrawing, groups: showGroups, pages: showPages, check: showCheck, book: showBook };
const POLL = 1000;

function show() {
  const asked = location.hash.slice(1).split("/")[0];
  const view = Object.hasOwn(VIEWS, asked) ? asked : workspace.pages.length ? "pages" : "alphabet";
  if (view !== asked) history.replaceState(null, "", `#${view}`);
  for (const name in VIEWS) byId(`${name}-view`).hidden = name !== view;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${view === "draw" ? "alphabet" : view}` ? "page" : null;
  }
  document.title = `${workspace.name} · twincaps`;
  byId("welcome").hidden = Boolean(workspace.classes.length || workspace.pages.length);
  return VIEWS[view]();
}

byId("example").onclick = () => change("example", {}, () => history.pushState(null, "", "#pages"));
addEventListener("keydown", ({ key }) => key === "Escape" && dismiss());
// The second click of a double click would act again, or on whatever the first has opened.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button") || event.target.closest("[data-repeats], #palette")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
// A file that misses its target would otherwise take the page's place.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
addEventListener("unhandledrejection", ({ reason }) => warn(reason.message));
addEventListener("hashchange", showAll);

// The cookie holds the secret now, and the address bar need not show it.
if (location.search) history.replaceState(null, "", `/${location.hash}`);
watch(show);
// Not while a dialog is open: what it saves is then checked against what was there when it opened.
const poll = () => document.hidden || document.querySelector("dialog[open]") || refresh().catch(() => {});
addEventListener("focus", poll);
setInterval(poll, POLL);
await refresh();

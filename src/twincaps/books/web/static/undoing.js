// Undo and redo: each says what it took back, and shows where. On the pad, they are for strokes.

import { byId } from "./dom.js";
import { pad } from "./drawing.js";
import { tell } from "./notices.js";
import { sheet } from "./sheet.js";
import { change, inOrder, watch, workspace } from "./workspace.js";

const isOnThePad = (way) => !byId("draw-view").hidden && pad.can(way);

function placeOf({ kind, page, box, line }) {
  const view = location.hash.slice(1).split("/")[0];
  if (kind === "grouped" || (["groups", "check"].includes(view) && kind === "decisions")) return view === "check" ? location.hash : "#groups";
  if (!page) return kind === "pages" || ["pages", "book"].includes(view) && kind !== "references" ? location.hash : "#alphabet";
  if (box) sheet.wanted = box;
  const mode = { typed: `lines/${line}`, layouts: "layout", decisions: "symbols" }[kind];
  return `#pages/${page}${mode ? `/${mode}` : ""}`;
}

function takeBack(way) {
  if (isOnThePad(way)) return pad[way]();
  return inOrder(() => workspace[way] && change(way, {}, (answer) => {
    const title = workspace.pages.find(({ number }) => number === answer.page)?.title;
    tell(`${way === "undo" ? "Undone" : "Done again"}: ${answer.action}${title ? `, on ${title}` : ""}.`);
    history.replaceState(null, "", placeOf(answer));
  }));
}

function showButtons() {
  for (const [way, keys] of [["undo", "Ctrl+Z"], ["redo", "Ctrl+Shift+Z"]]) {
    const action = isOnThePad(way) ? "a stroke" : workspace[way];
    Object.assign(byId(way), { disabled: !action, title: action ? `${action} (${keys})` : "" });
  }
}

for (const way of ["undo", "redo"]) {
  // The focus stays where the work is, so that Enter does not undo more.
  byId(way).onmousedown = (event) => event.preventDefault();
  byId(way).onclick = () => takeBack(way);
}
addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  const isEditing = event.target.matches("textarea, .unsaved input") || (event.target.matches("input:not(#lines *)") && event.target.value);
  if (!["z", "y"].includes(key) || isEditing || event.target.closest("dialog")) return;
  event.preventDefault();
  takeBack(key === "y" || event.shiftKey ? "redo" : "undo");
});
addEventListener("stroke", showButtons);
watch(showButtons);

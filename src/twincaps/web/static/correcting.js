// What each key does to the open page. The buttons press the same keys.

import { centre, nearest } from "./boxes.js";
import { byId, candidateButton, element } from "./dom.js";
import { ARROWS, Cut, NewBox, writing } from "./placing.js";
import { needsLook, sheet } from "./sheet.js";
import { change } from "./workspace.js";

const relabel = byId("relabel").elements.label;
let placing = null;

function correct(action, body) {
  const { chosen } = sheet;
  change(`pages/${sheet.page.number}/${action}`, body, ({ boxes }) => {
    if (sheet.chosen === chosen) [sheet.wanted] = boxes;
  });
}

function confirm(symbols, label) {
  const named = symbols.map((each) => [each, label ?? each.label]).filter(([, own]) => own);
  const body = { symbols: named.map(([{ box }, own]) => [box, own]) };
  const show = () => named.forEach((pair) => sheet.showConfirmed(...pair));
  if (named.length) change(`pages/${sheet.page.number}/confirm`, body, show);
}

function place(shape) {
  placing = shape;
  const { viewer } = sheet;
  viewer.pending = shape?.shape ?? null;
  viewer.marking = shape instanceof NewBox ? (box) => place(Object.assign(shape, { shape: box })) : null;
  viewer.draw();
  inspect();
}

function finishPlacing() {
  correct(...placing.request);
  place(null);
}

function inspect() {
  const { chosen } = sheet;
  const button = (each, index) => {
    const made = candidateButton(each, () => confirm([chosen], each.label), element("kbd", {}, index + 1));
    made.classList.toggle("current", each.label === chosen.label);
    return made;
  };
  const candidates = placing ? [] : (chosen?.candidates ?? []);
  byId("candidates").replaceChildren(...candidates.map(button));
  byId("candidates").hidden = !candidates.length;
  byId("hint").hidden = Boolean(candidates.length);
  byId("hint").textContent = placing?.hint ?? (chosen ? "Type its label, to start the alphabet." : unchosenHint());
  for (const each of byId("commands").querySelectorAll("button")) each.disabled = !commandOf(each.dataset.key);
  relabel.disabled = !chosen;
  sheet.viewer.closeUp(byId("close-up"));
}

function unchosenHint() {
  return sheet.symbols.some(needsLook)
    ? "Choose a symbol, or press N for the next doubtful one. A digit then takes a candidate."
    : "No symbol is doubtful. Choose any to change it.";
}

function nextDoubtful(backwards) {
  const { symbols, chosen } = sheet;
  const others = chosen ? [...symbols.slice(chosen.place + 1), ...symbols.slice(0, chosen.place)] : symbols;
  sheet.choose((backwards ? others.findLast(needsLook) : others.find(needsLook)) ?? (chosen && needsLook(chosen) ? chosen : null));
}

function walk([axis, way]) {
  const { symbols, lines, chosen } = sheet;
  const [along, forwards] = writing();
  if (!chosen) return sheet.choose(symbols[0] ?? null);
  if (axis === along) return sheet.choose(symbols[chosen.place + way * forwards] ?? chosen);
  const line = lines[lines.indexOf(sheet.lineOf(chosen)) + (along ? -way : way)];
  sheet.choose(line ? nearest(line, centre(chosen.box)) : chosen);
}

/** What the key would do now, if anything. */
function commandOf(key, shift = false) {
  const { chosen, viewer } = sheet;
  const zoom = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[key];
  if (zoom) return () => viewer.zoom(zoom);
  if (key === "0") return () => viewer.fit();
  if (placing) {
    if (key in ARROWS) return () => (placing.nudge(ARROWS[key], shift), place(placing));
    const cancel = () => place(null);
    return { Enter: finishPlacing, Escape: cancel, [placing instanceof Cut ? "s" : "a"]: cancel }[key];
  }
  if (key in ARROWS) return () => walk(ARROWS[key]);
  if (key === "n") return () => nextDoubtful(shift);
  if (key === "a") return () => place(new NewBox(chosen));
  if (!chosen) return null;
  const { box, candidates, space } = chosen;
  const line = sheet.lineOf(chosen);
  const next = line[line.indexOf(chosen) + 1];
  if (/^[1-9]$/.test(key)) return candidates[key - 1] && (() => confirm([chosen], candidates[key - 1].label));
  const remove = () => correct("delete-box", { box });
  return {
    Enter: () => confirm(shift ? line : [chosen]),
    l: () => relabel.focus(),
    s: () => place(new Cut(chosen)),
    j: next && (() => correct("join", { first: box, second: next.box })),
    " ": line[0] !== chosen && (() => correct("space", { box, space: !space })),
    Delete: remove,
    Backspace: remove,
  }[key];
}

/** By its place where the keyboard's own layout has no such letter or digit there. */
function keyOf({ key, code }) {
  if (/^[a-z]$/i.test(key)) return key.toLowerCase();
  return /^[-+=]$/.test(key) ? key : (code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase() ?? key);
}

addEventListener("keydown", (event) => {
  const isOurs = byId("sheet").checkVisibility() && !event.target.closest("input, select, dialog");
  const isAButtons = event.target.matches("button, a") && ["Enter", " "].includes(event.key);
  if (!isOurs || isAButtons || event.ctrlKey || event.metaKey || event.altKey) return;
  const command = commandOf(keyOf(event), event.shiftKey);
  if (!command) return;
  event.preventDefault();
  byId("text").focus();
  command();
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = (event) => {
    byId("text").focus();
    commandOf(button.dataset.key, event.shiftKey)();
  };
}
byId("relabel").onsubmit = (event) => {
  event.preventDefault();
  confirm([sheet.chosen], relabel.value);
  byId("text").focus();
};
relabel.onblur = () => (relabel.value = "");
relabel.onkeydown = ({ key }) => {
  if (key === "Escape") byId("text").focus();
};
sheet.addEventListener("choose", inspect);
sheet.addEventListener("close", () => place(null));
sheet.addEventListener("release", () => placing instanceof NewBox && finishPlacing());
sheet.addEventListener("tap", (event) => {
  byId("text").focus();
  if (!placing) return;
  event.preventDefault();
  placing.tap(event.detail);
  place(placing);
});

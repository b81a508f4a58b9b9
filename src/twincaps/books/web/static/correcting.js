// What each key does to the open page. The buttons press the same keys.

import { centre, nearest } from "./boxes.js";
import { byId, candidateButton, element } from "./dom.js";
import { ARROWS, Cut, NewBox, writing } from "./placing.js";
import { warn } from "./notices.js";
import { needsLook, sheet } from "./sheet.js";
import { change, inOrder, refreshed, send } from "./workspace.js";

const KEYS = /^([-+= \dadjlns]|Enter|Escape|Delete|Backspace|Arrow\w+)$/;
const UNCHOSEN = "Choose a symbol, or press N for the one that would teach it most. A digit then takes a candidate.";
const relabel = byId("relabel").elements.label;
let placing = null;
let offered = []; // the boxes that N has gone to on this page

/** It resolves once the page has been read again, since the next key is for the new boxes. */
function correct(action, body) {
  const { chosen } = sheet;
  return change(`pages/${sheet.page.number}/${action}`, body, ({ boxes }) => {
    if (`${sheet.chosen?.box}` === `${chosen?.box}`) [sheet.wanted] = boxes;
  });
}

/** It resolves once that is saved, to whether it was. */
async function confirm(symbols, label) {
  const named = symbols.map((each) => [each.box, label ?? each.label]).filter(([, own]) => own);
  if (!named.length) return false;
  const answer = await send(`pages/${sheet.page.number}/confirm`, { symbols: named }).catch((error) => warn(error.message));
  if (answer) named.forEach((pair) => sheet.showConfirmed(...pair));
  refreshed();
  return Boolean(answer);
}

/** The field is free for the next label at once. If this one is refused, it comes back. */
function confirmTyped() {
  const label = relabel.value;
  relabel.value = "";
  byId("text").focus();
  inOrder(async () => {
    if ((sheet.chosen && (await confirm([sheet.chosen], label || undefined))) || relabel.value || !label) return;
    relabel.value = label;
    relabel.focus();
  });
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
  const { request } = placing;
  place(null);
  return correct(...request);
}

function inspect() {
  const { chosen } = sheet;
  const button = (label, index) => {
    const picture = Object.hasOwn(sheet.pictures, label) && sheet.pictures[label];
    const made = candidateButton({ label, picture }, () => press(`${index + 1}`), element("kbd", {}, index + 1));
    made.classList.toggle("current", label === chosen.label);
    return made;
  };
  const candidates = placing ? [] : (chosen?.candidates ?? []);
  byId("candidates").replaceChildren(...candidates.map(button));
  byId("candidates").hidden = !candidates.length;
  byId("hint").hidden = Boolean(candidates.length);
  byId("hint").textContent = placing?.hint ?? (chosen ? "Type its label, to start the alphabet." : UNCHOSEN);
  for (const each of byId("commands").querySelectorAll("button")) each.disabled = !commandOf(each.dataset.key);
  sheet.viewer.closeUp(byId("close-up"));
}

function nextUseful(backwards) {
  if (backwards) offered.pop();
  const open = sheet.symbols.filter(({ state }) => state !== "confirmed");
  if (open.every(({ box }) => offered.includes(`${box}`))) offered = [];
  const unseen = open.filter(({ box }) => !offered.includes(`${box}`));
  const best = unseen.reduce((one, other) => (other.worth > one.worth ? other : one), unseen[0]);
  if (best && !backwards) offered.push(`${best.box}`);
  sheet.choose(sheet.symbols.find(({ box }) => `${box}` === offered.at(-1)) ?? null);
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
  if (sheet.mode !== "symbols") return null;
  if (placing) {
    if (key in ARROWS) return () => (placing.nudge(ARROWS[key], shift), place(placing));
    const cancel = () => place(null);
    return { Enter: finishPlacing, Escape: cancel, [placing instanceof Cut ? "s" : "a"]: cancel }[key];
  }
  if (key in ARROWS) return () => walk(ARROWS[key]);
  if (key === "n") return () => nextUseful(shift);
  if (key === "d") return () => nextDoubtful(shift);
  if (key === "a") return () => place(new NewBox(chosen));
  if (!chosen) return null;
  const { box, candidates, space } = chosen;
  const line = sheet.lineOf(chosen);
  const next = line[line.indexOf(chosen) + 1];
  if (/^[1-9]$/.test(key)) return candidates[key - 1] && (() => confirm([chosen], candidates[key - 1]));
  const remove = () => correct("delete-box", { box });
  return {
    Enter: () => confirm(shift ? line : [chosen]),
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

function press(key, shift) {
  if (key === "l") return relabel.focus();
  if (key === "Enter" && relabel.value && !placing) return confirmTyped();
  byId("text").focus();
  return inOrder(() => sheet.page && (commandOf(key, shift) || (() => {}))());
}

addEventListener("keydown", (event) => {
  const isOurs = byId("sheet").checkVisibility() && !event.target.closest("input, select, dialog");
  const isAButtons = event.target.matches("button, a") && ["Enter", " "].includes(event.key);
  if (!isOurs || isAButtons || event.ctrlKey || event.metaKey || event.altKey || !KEYS.test(keyOf(event))) return;
  event.preventDefault();
  press(keyOf(event), event.shiftKey);
});
for (const button of document.querySelectorAll("[data-key]")) button.onclick = (event) => press(button.dataset.key, event.shiftKey);
byId("relabel").onsubmit = (event) => {
  event.preventDefault();
  confirmTyped();
};
relabel.onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  relabel.value = "";
  byId("text").focus();
};
sheet.addEventListener("choose", inspect);
sheet.addEventListener("close", () => ((offered = []), place(null)));
sheet.addEventListener("release", () => placing instanceof NewBox && inOrder(finishPlacing));
sheet.addEventListener("tap", (event) => {
  byId("text").focus();
  if (!placing) return;
  event.preventDefault();
  placing.tap(event.detail);
  place(placing);
});

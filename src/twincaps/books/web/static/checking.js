// Every copy of one class, the least typical first. Only the rows in view exist.

import { byId, counted, element, fill, symbolPicture } from "./dom.js";
import { warn } from "./notices.js";
import { sheet } from "./sheet.js";
import { book } from "./status.js";
import { change, get, watch, workspace } from "./workspace.js";

const STATES = ["sure", "unknown", "confirmed"];
const CELL = 84; // pixels, as in the style sheet
const [list, form, menu] = ["copies", "label-copies", "checked-class"].map(byId);
let [label, copies, selected, cells, anchor, latest] = [null, [], new Set(), new Map(), null, 0];
let [scrolledTo, atRest] = [0, null];

const firstPictures = new Map(); // of each label that this tab has seen

const keyOf = ([page, box]) => `${page} ${box}`;
const columns = () => Math.max(1, Math.floor(list.firstChild.clientWidth / CELL));

/** The first place and the one after the last, with so many rows to spare. */
function inView(spare) {
  const rows = [Math.floor(list.scrollTop / CELL) - spare, Math.ceil((list.scrollTop + list.clientHeight) / CELL) + spare];
  return rows.map((row) => Math.max(0, Math.min(copies.length, row * columns())));
}

function draw(withPictures = true) {
  const across = columns();
  list.firstChild.style.height = `${Math.ceil(copies.length / across) * CELL}px`;
  const [[first, end], old] = [inView(2), cells];
  cells = new Map();
  for (let place = first; place < end; place++) {
    const [page, box, state] = copies[place];
    const key = keyOf(copies[place]);
    const cell = old.get(key) ?? list.firstChild.appendChild(element("button", { role: "option" }));
    if (withPictures && !cell.firstChild) cell.append(symbolPicture(page, box));
    Object.assign(cell, { className: STATES[state], ariaSelected: selected.has(key), ariaLabel: `Copy ${place + 1}`, place });
    cell.style.translate = `${(place % across) * CELL}px ${Math.floor(place / across) * CELL}px`;
    cells.set(key, cell);
    old.delete(key);
  }
  for (const cell of old.values()) {
    cell.firstChild?.removeAttribute("src"); // so that a fast scroll leaves no requests behind
    cell.remove();
  }
  for (const button of [...form.querySelectorAll("button"), byId("select-none")]) button.disabled = !selected.size;
  const words = selected.size ? `${selected.size.toLocaleString("en")} selected` : "Click the wrong ones.";
  byId("copies-count").textContent = label === null ? "Nothing has been read yet." : `${counted(copies.length, "copy", "copies")}. ${words}`;
}

function showMenu() {
  const options = book.classes.map((each) => [`${each.label}  (${each.copies.toLocaleString("en")})`, each.label]);
  if (label !== null && !options.some(([, own]) => own === label)) options.unshift([label, label]);
  if (document.activeElement !== menu || menu.value !== label) fill(menu, options, label);
}

/** A class is followed through a renaming by its pictures. Null, if it is no more. */
function labelNow(asked) {
  if (workspace.classes.some((each) => each.label === asked)) return asked;
  const renamed = workspace.classes.find(({ pictures }) => pictures.includes(firstPictures.get(asked)));
  return renamed?.label ?? (!book.classes.length || book.classes.some((each) => each.label === asked) ? asked : null);
}

function inOrderOf(old, found) {
  const places = new Map(old.map((each, place) => [keyOf(each), place]));
  return found.toSorted((a, b) => (places.get(keyOf(a)) ?? -1) - (places.get(keyOf(b)) ?? -1));
}

function selectNone() {
  [selected, anchor] = [new Set(), null];
  draw();
}

export async function showCheck() {
  const asked = location.hash.split("/")[1];
  const wanted = (asked && labelNow(decodeURIComponent(asked))) || (book.classes.length ? labelNow(book.classes[0].label) : null);
  history.replaceState(null, "", wanted === null ? "#check" : `#check/${encodeURIComponent(wanted)}`);
  const mine = ++latest;
  const found = wanted === null ? [] : await get(`copies?label=${encodeURIComponent(wanted)}`);
  if (mine !== latest) return;
  if (wanted !== label) [list.scrollTop, anchor, selected] = [0, null, new Set()];
  // A new reader must not move the copies that are being looked at, but those that it adds or takes away count.
  if (wanted !== label || list.revision !== workspace.revision) copies = found;
  else if (!selected.size) copies = inOrderOf(copies, found);
  [label, list.revision] = [wanted, workspace.revision];
  selected = new Set(copies.map(keyOf).filter((key) => selected.has(key)));
  showMenu();
  draw();
}

list.onclick = ({ target, shiftKey, detail }) => {
  const place = target.closest("button")?.place;
  if (place === undefined) return;
  const from = selected.has(anchor) ? copies.findIndex((each) => keyOf(each) === anchor) : place;
  const range = copies.slice(Math.min(from, place), Math.max(from, place) + 1);
  if (shiftKey) range.forEach((each) => selected.add(keyOf(each)));
  else if (!selected.delete(keyOf(copies[place]))) selected.add(keyOf(copies[place]));
  anchor = keyOf(copies[place]);
  draw();
  if (detail && matchMedia("(pointer: fine)").matches) form.elements.label.focus();
};
form.onsubmit = async (event) => {
  event.preventDefault();
  const members = copies.filter((each) => selected.has(keyOf(each))).map(([page, box]) => [page, box]);
  const [action, field] = [event.submitter.value, form.elements.label];
  if (action === "show") {
    [[, sheet.wanted]] = members;
    return void (location.hash = `pages/${members[0][0]}/symbols`);
  }
  if (action === "relabel" && !field.value.trim()) return warn("Type their true label first.");
  const body = { members, label: { relabel: field.value, confirm: label, delete: null }[action] };
  await change("copies/label", body, () => {
    field.value = "";
    selectNone();
  });
};
byId("select-shown").onclick = () => {
  copies.slice(...inView(0)).forEach((each) => selected.add(keyOf(each)));
  draw();
};
byId("select-none").onclick = selectNone;
addEventListener("keydown", ({ key }) => key === "Escape" && !byId("check-view").hidden && selectNone());
watch(() => workspace.classes.forEach((each) => firstPictures.set(each.label, each.pictures[0])));
menu.onchange = () => (location.hash = `check/${encodeURIComponent(menu.value)}`);
// Pictures that fly past too fast to be seen would only make it stutter.
list.onscroll = () => {
  draw(Math.abs(list.scrollTop - scrolledTo) < CELL / 3);
  scrolledTo = list.scrollTop;
  clearTimeout(atRest);
  atRest = setTimeout(draw, 80);
};
new ResizeObserver(() => draw()).observe(list);
book.addEventListener("change", () => byId("check-view").hidden || showCheck());

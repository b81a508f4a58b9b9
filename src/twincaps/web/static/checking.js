// Every copy of one class, the least typical first. Only the rows in view exist.

import { byId, counted, element, fill, symbolPicture } from "./dom.js";
import { warn } from "./notices.js";
import { sheet } from "./sheet.js";
import { book } from "./status.js";
import { change, get, workspace } from "./workspace.js";

const STATES = ["sure", "doubtful", "unknown", "confirmed"];
const CELL = 84; // pixels, as in the style sheet
const [list, form, menu] = ["copies", "label-copies", "checked-class"].map(byId);
let [label, copies, selected, cells, anchor, latest] = [null, [], new Set(), new Map(), 0, 0];
let [scrolledTo, atRest] = [0, null];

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
  for (const button of form.querySelectorAll("button")) button.disabled = !selected.size;
  const words = selected.size ? `${selected.size.toLocaleString("en")} selected` : "Click the wrong ones.";
  byId("copies-count").textContent = label === null ? "Nothing has been read yet." : `${counted(copies.length, "copy", "copies")}. ${words}`;
}

function showMenu() {
  const options = book.classes.map((each) => [`${each.label}  (${each.copies.toLocaleString("en")})`, each.label]);
  if (label !== null && !options.some(([, own]) => own === label)) options.unshift([label, label]);
  if (document.activeElement !== menu || menu.value !== label) fill(menu, options, label);
}

export async function showCheck() {
  const asked = location.hash.split("/")[1];
  const wanted = asked ? decodeURIComponent(asked) : (book.classes[0]?.label ?? null);
  if (wanted !== null && !asked) history.replaceState(null, "", `#check/${encodeURIComponent(wanted)}`);
  const mine = ++latest;
  const found = wanted === null ? [] : await get(`copies?label=${encodeURIComponent(wanted)}`);
  if (mine !== latest) return;
  if (wanted !== label) [list.scrollTop, anchor, selected] = [0, 0, new Set()];
  // A new reader must not move the copies that are being picked out.
  if (!selected.size || list.revision !== workspace.revision) copies = found;
  [label, list.revision] = [wanted, workspace.revision];
  selected = new Set(copies.map(keyOf).filter((key) => selected.has(key)));
  showMenu();
  draw();
}

list.onclick = ({ target, shiftKey, detail }) => {
  const place = target.closest("button")?.place;
  if (place === undefined) return;
  const range = copies.slice(Math.min(anchor, place), Math.max(anchor, place) + 1);
  if (shiftKey) range.forEach((each) => selected.add(keyOf(each)));
  else if (!selected.delete(keyOf(copies[place]))) selected.add(keyOf(copies[place]));
  anchor = place;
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
    [selected, field.value] = [new Set(), ""];
    draw();
  });
};
byId("select-shown").onclick = () => {
  copies.slice(...inView(0)).forEach((each) => selected.add(keyOf(each)));
  draw();
};
menu.onchange = () => (location.hash = `check/${encodeURIComponent(menu.value)}`);
// Pictures that fly past too fast to be seen would only make it stutter.
list.onscroll = () => {
  draw(Math.abs(list.scrollTop - scrolledTo) < CELL / 3);
  scrolledTo = list.scrollTop;
  clearTimeout(atRest);
  atRest = setTimeout(draw, 80);
};
new ResizeObserver(() => draw()).observe(list);
book.addEventListener("change", () => byId("check-view").hidden || (copies.length ? showMenu() : showCheck()));

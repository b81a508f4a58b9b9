// Type the open page line by line, each under its picture.

import { byId, element, thumbnail } from "./dom.js";
import { draftOf, saveDraft } from "./drafts.js";
import { warn } from "./notices.js";
import { sheet } from "./sheet.js";
import { get, workspace } from "./workspace.js";

// Beside the book's own: the commonest signs of old Latin script. Marks join the letter before them.
const USUAL_KEYS = [..."ſæœ⁊ꝑꝓꝗꝯꝰꝝħđ¶·", ..."\u0303\u0304\u0301\u0300\u0308\u0327\u033e\u0365\u0366\u0363"];
let [rows, field, joint] = [new Map(), null, ""];

// The next page takes a moment to open, and the keys keep coming.
const ahead = byId("typed-ahead").querySelector("textarea");
const REPLACES = "\u200b"; // it starts a line that was typed after Ctrl+A

class Row {
  picture = element("img", { alt: "", loading: "lazy" });
  field = element("input", { autocomplete: "off", spellcheck: false, autocapitalize: "off", enterKeyHint: "next" });
  element = element("label", {}, this.picture, this.field);

  constructor(page, line) {
    Object.assign(this, { page, draft: draftOf(page, line) });
    this.field.dir = page.direction === "rtl" ? "rtl" : "ltr";
    this.field.onfocus = () => (field = this.field);
    this.field.oninput = () => (sessionStorage.setItem(this.draft, this.field.value), this.#mark());
    this.field.onblur = ({ relatedTarget }) => relatedTarget?.closest("#code-point") || this.#save();
    this.field.onkeydown = (event) => this.#onKey(event);
  }

  show(line, place) {
    const isBeingRead = document.activeElement === this.field && this.field.value && line.typed === this.line?.typed;
    this.line = line;
    const address = `/api/pages/${this.page.number}/lines/${line.number}?at=${line.box}`;
    if (this.picture.getAttribute("src") !== address) this.picture.src = address;
    this.field.ariaLabel = `Line ${place + 1}`;
    const text = sessionStorage.getItem(this.draft) ?? line.typed ?? line.reading;
    if (!isBeingRead && text !== this.field.value) this.field.value = text;
    this.#mark();
  }

  #mark() {
    this.element.className = sessionStorage.getItem(this.draft) !== null ? "unsaved" : this.line.typed === null ? "" : "typed";
  }

  #onKey(event) {
    const step = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") {
      sessionStorage.removeItem(this.draft);
      this.field.value = this.line.typed ?? this.line.reading;
      this.#mark();
    }
    if (!step || event.isComposing) return;
    event.preventDefault();
    const all = [...rows.values()];
    const isEnter = event.key === "Enter";
    if (isEnter) this.confirm();
    const next = isEnter && event.shiftKey ? mostUseful(this) : all[all.indexOf(this) + step];
    if (next) next.focus();
    else if (isEnter) goOnAfter(this.page);
  }

  /** As it stands, even if nothing was changed. */
  confirm() {
    sessionStorage.setItem(this.draft, this.field.value);
    this.#mark();
    this.#save();
  }

  #save() {
    saveDraft(this.draft, (text) => {
      this.line = { ...this.line, typed: text.trim() || null };
      this.#mark();
    });
  }

  focus() {
    this.field.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "center" });
  }
}

function goOnAfter({ number }) {
  const page = workspace.pages.find((each) => each.number > number);
  if (!page) return;
  byId("typed-ahead").hidden = false;
  ahead.focus();
  ahead.page = page.number;
  location.hash = `pages/${page.number}/lines`;
}

/** Types it from this row on. What no line is left for goes to the page after, or stays in view. */
function catchUp(all, first) {
  const [texts, { page }] = [ahead.value.split("\n"), first];
  for (const row of all.slice(all.indexOf(first))) {
    if (!texts.length) break;
    const text = texts.shift();
    row.focus();
    if (text.startsWith(REPLACES)) row.field.select();
    else row.field.setSelectionRange(row.field.value.length, row.field.value.length);
    if (text.replace(REPLACES, "")) document.execCommand("insertText", false, text.replace(REPLACES, ""));
    if (texts.length) row.confirm();
  }
  ahead.value = texts.join("\n");
  [ahead.page, byId("typed-ahead").hidden] = [null, !ahead.value];
  if (texts.length) goOnAfter(page);
}

ahead.onkeydown = (event) => {
  if (!ahead.page || !(event.ctrlKey || event.metaKey) || event.key !== "a") return;
  event.preventDefault();
  ahead.value = ahead.value.replace(/[^\n]*$/, REPLACES);
};
ahead.onblur = () => (byId("typed-ahead").hidden = !ahead.value);

function mostUseful(except) {
  const worth = ({ line }) => line.symbols.reduce((sum, each) => sum + each.worth, 0);
  const open = [...rows.values()].filter((row) => row !== except && row.line.typed === null);
  return open.reduce((best, row) => (worth(row) > worth(best) ? row : best), open[0]);
}

function insert(text) {
  if (!field?.isConnected) return;
  field.focus();
  const before = field.value.slice(0, field.selectionStart);
  // Unlike setting its value, this can be undone in the field.
  document.execCommand("insertText", false, joint && /\S$/.test(before) ? joint + text : text);
}

async function showPalette() {
  const found = await get("palette");
  const own = new Set(found.keys.map(({ text }) => text));
  const keys = [...found.keys, ...USUAL_KEYS.filter((text) => !found.joint && !own.has(text)).map((text) => ({ text }))];
  const key = ({ text, picture }) => element(
    "button",
    { title: text, onpointerdown: (event) => event.preventDefault(), onclick: () => insert(text) },
    picture ? thumbnail(picture) : "",
    element("bdi", {}, /^\p{M}/u.test(text) ? `◌${text}` : text),
  );
  joint = found.joint;
  // Its keys stay where they are while the same ones are on it.
  const names = `${keys.map(({ text }) => text).sort()}`;
  if (byId("palette").names !== names) byId("palette").replaceChildren(...keys.map(key));
  byId("palette").names = names;
}

export function showLines(wanted) {
  const { page } = sheet;
  const lines = sheet.written.filter(({ number, is_left_out }) => number && !is_left_out);
  const old = rows;
  rows = new Map(lines.map((line) => {
    const key = `${draftOf(page, line)} ${page.direction}`;
    return [key, old.get(key) ?? new Row(page, line)];
  }));
  const all = [...rows.values()];
  all.forEach((row, place) => row.show(lines[place], place));
  byId("lines").className = page.direction;
  if (`${[...rows.keys()]}` !== `${[...old.keys()]}` || !all.length) {
    byId("lines").replaceChildren(...(all.length ? all.map((row) => row.element) : [sheet.whyEmpty ?? "No lines were found. Add them under Layout."]));
  }
  const first = wanted && (all.find(({ line }) => line.number === wanted) ?? all.find(({ line }) => line.typed === null) ?? all[0]);
  if (first && ahead.page === page.number) catchUp(all, first);
  else if (first && !document.activeElement.matches("#page, #typed-ahead *")) first.focus();
  showPalette().catch(() => {});
}

byId("useful-line").onclick = () => mostUseful()?.focus();
byId("code-point").onsubmit = (event) => {
  event.preventDefault();
  const code = parseInt(event.target.elements.code.value.match(/^\s*(?:U\+)?([\da-f]{2,6})\s*$/i)?.[1], 16);
  if (!(code <= 0x10ffff)) return warn("Type a character's code, such as U+A751.");
  insert(String.fromCodePoint(code));
  event.target.reset();
};

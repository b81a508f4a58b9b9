// The open page: its scan beside its text, with one symbol chosen on both.

import { centre, nearest } from "./boxes.js";
import { byId, counted, element } from "./dom.js";
import { Viewer } from "./viewer.js";

export const needsLook = ({ state }) => state === "unknown";

/** It sends `choose` when the chosen symbol changes, and the scan's `tap`, `drag` and `release`. */
class Sheet extends EventTarget {
  page = null;
  mode = "symbols";
  written = []; // every line of the layout. `lines` has the symbols of those that show any.
  pictures = {};
  size = [1, 1];
  lines = [];
  symbols = [];
  chosen = null;
  wanted = null; // the box to choose in the next reading, in place of the chosen one's
  viewer = new Viewer(byId("scan").querySelector("canvas"), {
    hover: (symbol) => this.#light(symbol),
    drag: (...detail) => !this.dispatchEvent(new CustomEvent("drag", { detail, cancelable: true })),
    release: () => this.dispatchEvent(new Event("release")),
    tap: (symbol, point) => {
      const isFree = this.dispatchEvent(new CustomEvent("tap", { detail: point, cancelable: true }));
      if (isFree) this.choose(symbol);
    },
  });

  constructor() {
    super();
    const symbolOf = ({ target }) => this.symbols[target.dataset.place] ?? null;
    byId("text").onclick = (event) => event.target.matches("a") || this.choose(symbolOf(event));
    byId("text").onpointerover = (event) => this.#light(symbolOf(event));
    byId("text").onpointerleave = () => this.#light(null);
  }

  show(page, { size, lines: written, named, pictures }) {
    const box = this.wanted ?? (page.scan === this.page?.scan && this.chosen?.box);
    const shown = written.filter((line) => !line.is_left_out && (line.symbols.length || line.typed !== null));
    const lines = shown.map(({ symbols }) => symbols).filter(({ length }) => length);
    Object.assign(this, { page, size, written, pictures, lines, symbols: lines.flat(), wanted: null });
    this.symbols.forEach((symbol, place) => Object.assign(symbol, { place, span: spanOf(symbol, place) }));
    const rows = shown.map((line) => rowOf(line, page));
    byId("text").replaceChildren(...(rows.length ? rows : [this.whyEmpty ?? "No writing was found on this page."]));
    byId("text").className = `${page.direction} ${named ? "named" : ""}`;
    byId("text").dir = page.direction === "rtl" ? "rtl" : "ltr";
    const confirmed = this.symbols.filter(({ state }) => state === "confirmed").length;
    const doubtful = this.symbols.filter(needsLook).length;
    const typed = shown.length - lines.length;
    const tally = [`${doubtful} doubtful`, `${confirmed} confirmed`, typed && counted(typed, "typed line")];
    byId("tally").textContent = tally.filter(Boolean).join(", ");
    Object.assign(this.viewer, { symbols: this.symbols, lit: null });
    this.#mark(box ? nearest(this.symbols, centre(box)) : null);
  }

  choose(symbol) {
    this.wanted = null;
    this.#mark(symbol);
    if (!symbol) return;
    symbol.span.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.viewer.reveal(symbol.box);
  }

  /** Once that is on disk, and until the page has been read again. */
  showConfirmed(box, label) {
    const symbol = this.symbols.find((each) => `${each.box}` === `${box}`);
    if (!symbol) return;
    symbol.span.classList.replace(symbol.state, "confirmed");
    if (label !== symbol.label) symbol.span.textContent = label;
    Object.assign(symbol, { label, state: "confirmed" });
    this.viewer.draw();
  }

  get whyEmpty() {
    const areLeftOut = this.written.length && this.written.every((line) => line.is_left_out);
    return areLeftOut ? "All of this page's lines are left out. Take them in under Layout." : null;
  }

  lineOf(symbol) {
    return this.lines.find((line) => line.includes(symbol));
  }

  #mark(symbol) {
    this.chosen?.span.removeAttribute("aria-selected");
    this.chosen = this.viewer.chosen = symbol;
    symbol?.span.setAttribute("aria-selected", "true");
    byId("text").ariaActiveDescendantElement = symbol?.span ?? null;
    this.viewer.draw();
    this.dispatchEvent(new Event("choose"));
  }

  #light(symbol) {
    if (symbol === this.viewer.lit) return;
    this.viewer.lit?.span.classList.remove("lit");
    symbol?.span.classList.add("lit");
    this.viewer.lit = symbol;
    this.viewer.draw();
  }
}

function rowOf({ typed, symbols, number }, page) {
  if (typed === null) return element("div", {}, ...wordsOf(symbols));
  const link = { className: "typed", href: `#pages/${page.number}/lines/${number}`, title: "You typed this line" };
  return element("div", {}, element("a", link, typed));
}

function wordsOf(line) {
  const words = [];
  for (const { span, space } of line) {
    if (space || !words.length) words.push(element("p"));
    words.at(-1).append(span);
  }
  return words;
}

function spanOf({ text, label, state, space }, place) {
  const className = space ? `${state} space` : state;
  const span = element("span", { className, role: "option", title: `${label} (${state})` }, text);
  span.dataset.place = place;
  return span;
}

export const sheet = new Sheet();

// What goes on in the background, how far the book is checked, and what to do next.

import { byId, counted, element, percent } from "./dom.js";
import { dismiss, warn } from "./notices.js";
import { get, watchStatus, workspace } from "./workspace.js";

/** It sends `change`. */
export const book = Object.assign(new EventTarget(), { pages: {}, classes: [], hasReader: false });
let [faults, latest] = [[], 0];

export const checkedOf = ({ number }) => book.pages[number] && percent(...book.pages[number]);

function showStatus() {
  const { doing, done, total } = workspace.background;
  const [words, bar] = byId("learning").children;
  words.textContent = doing || (book.hasReader ? "It has learnt from all your work" : "");
  bar.hidden = !doing;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
  const now = workspace.background.faults.map((each) => `Not learnt from: ${each}`);
  faults.filter((each) => !now.includes(each)).forEach((each) => dismiss(each));
  now.filter((each) => !faults.includes(each)).forEach(warn);
  faults = now;
}

function showNext() {
  const [best] = book.classes;
  const [href, words] = best
    ? [`#check/${encodeURIComponent(best.label)}`, `check the copies of ${best.label}`]
    : ["#groups", "name the commonest symbols"];
  Object.assign(byId("next"), { href, textContent: `Next: ${words}`, hidden: !workspace.pages.length });
}

export function showBook() {
  const row = (page) => {
    const [checked, all] = book.pages[page.number] ?? [];
    const words = all === undefined ? "not read yet" : `${percent(checked, all)} of ${counted(all, "symbol")}`;
    const bar = element("progress", { value: checked / all || 0 });
    return element("a", { href: `#pages/${page.number}` }, element("bdi", {}, page.title), bar, element("span", { className: "quiet" }, words));
  };
  const [checked, all] = [0, 1].map((place) => Object.values(book.pages).reduce((sum, own) => sum + own[place], 0));
  byId("book-total").textContent = `${counted(workspace.pages.length, "page")}, ${percent(checked, all)} checked`;
  byId("book").replaceChildren(...workspace.pages.map(row));
}

/** The server counts each page's last reading, so ask again after one. */
export async function recount() {
  const mine = ++latest;
  // A little later, so that the open page is read first, and a run of keys asks only once.
  await new Promise((resolve) => setTimeout(resolve, mine > 1 ? 400 : 0));
  const found = mine === latest && (await get("book").catch(() => null));
  if (!found || mine !== latest) return;
  Object.assign(book, found);
  showStatus();
  showNext();
  if (!byId("book-view").hidden) showBook();
  book.dispatchEvent(new Event("change"));
}

watchStatus((isNew) => {
  showStatus();
  if (isNew) recount();
});

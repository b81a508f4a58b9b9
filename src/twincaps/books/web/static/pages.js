// The list of pages: add them, and open one. The address is #pages/NUMBER/MODE/LINE.

import { add } from "./adding.js";
import { choose } from "./dialogs.js";
import { byId, counted, fill } from "./dom.js";
import { saveDrafts } from "./drafts.js";
import { onDrop, pick } from "./files.js";
import { showLayout } from "./layout.js";
import { showLines } from "./lines.js";
import { inTurn } from "./notices.js";
import { sheet } from "./sheet.js";
import { book, checkedOf, recount } from "./status.js";
import { halvings } from "./viewer.js";
import { change, gesture, get, inOrder, post, refreshed, send, workspace } from "./workspace.js";

const PARTS = { symbols: ["sheet", "text", "inspector"], lines: ["lines", "typing"], layout: ["sheet", "regions", "mending"] };
let latest = 0; // the last request to show a page: slower, earlier ones are dropped
let arrivedAt = null;

export function openPage() {
  const asked = location.hash.startsWith("#pages/") ? Number(location.hash.split("/")[1]) : sheet.page?.number;
  return workspace.pages.find((page) => page.number === asked) ?? workspace.pages[0];
}

function showParts(parts, words = "") {
  for (const id of new Set(Object.values(PARTS).flat())) byId(id).hidden = !parts.includes(id);
  Object.assign(byId("no-page"), { textContent: words, hidden: !words });
}

function showInstead(words) {
  showParts([], words);
  byId("tally").textContent = "";
  sheet.page = sheet.viewer.overlay = null;
  sheet.dispatchEvent(new Event("close"));
}

function showMenu() {
  const option = (page) => [[page.title, checkedOf(page)].filter(Boolean).join(" · "), page.number];
  fill(byId("page"), workspace.pages.map(option), openPage()?.number);
}

function showTools(page, mode) {
  showMenu();
  for (const id of ["page", "modes", "delete-page"]) byId(id).hidden = !page;
  if (page) byId("direction").value = page.direction;
  for (const link of byId("modes").children) {
    link.href = `#pages/${page?.number}/${link.dataset.mode}`;
    link.ariaCurrent = link.dataset.mode === mode ? "true" : null;
  }
}

export async function showPages() {
  const [page, mine, { revision }] = [openPage(), ++latest, workspace];
  const [, , asked, line] = location.hash.split("/");
  const mode = Object.hasOwn(PARTS, asked) ? asked : sheet.mode;
  // So that a reload comes back to it.
  if (page && mode !== asked) history.replaceState(null, "", `#pages/${page.number}/${mode}`);
  showTools(page, mode);
  if (!page) return showInstead("Drop scans, photos or PDFs of your pages here, with any PAGE or ALTO files.");
  const isNew = ["scan", "number", "direction"].some((key) => page[key] !== sheet.page?.[key]);
  if (isNew) showInstead(`Reading ${page.title}…`);
  try {
    const scan = isNew && fetch(page.scan).then(async (answer) => halvings(await answer.blob())).catch(() => null);
    const reading = await get(`pages/${page.number}`);
    const copies = await scan;
    // A change since then has a showing of its own to come.
    if (mine !== latest || (workspace.saved > revision && !isNew)) return;
    if (mode !== sheet.mode) sheet.dispatchEvent(new Event("close"));
    showParts(PARTS[(sheet.mode = mode)]);
    if (copies) sheet.viewer.open(copies, reading.size);
    sheet.viewer.overlay = null;
    sheet.show(page, reading);
    recount();
    const hasArrived = isNew || arrivedAt !== location.hash;
    arrivedAt = location.hash;
    if (mode === "lines") showLines(hasArrived && (Number(line) || -1));
    if (mode === "layout") showLayout();
    if (hasArrived && !document.activeElement.matches("input, select, textarea")) byId(mode === "layout" ? "regions" : "text").focus();
    if (isNew) post(`pages/${page.number}/open`).catch(() => {});
  } catch (error) {
    if (mine === latest) showInstead(error.message);
  }
}

/** Columns are other lines than rows, so those that a person has worked on would go. */
async function mayTurn(pages, direction) {
  const turned = pages.filter((page) => page.isMended && (page.direction === "ttb") !== (direction === "ttb"));
  const typed = turned.reduce((sum, page) => sum + page.typed, 0);
  const lost = typed ? `${counted(typed, "typed line")} and the layout` : "the layout that you mended";
  const words = `The lines are then found anew, and you lose ${lost}. Undo brings that back.`;
  return !turned.length || choose("Change the direction?", words, { change: "Change it" });
}

byId("direction").onchange = async ({ target: { value: direction } }) => {
  const [page, choices] = [openPage(), { one: "This page", all: "All pages" }];
  if (!page) return;
  await inOrder(saveDrafts);
  await refreshed(); // a line that was saved just now counts too
  const scope = workspace.pages.length > 1 ? await choose("Change the direction", "Of which pages?", choices) : "one";
  const inGesture = gesture("change the direction");
  const set = ({ number }) => send(`pages/${number}/direction`, { direction }, inGesture);
  const pages = { one: [openPage()], all: workspace.pages }[scope] ?? [];
  if (await mayTurn(pages, direction)) await inTurn(pages, () => "Changing the direction", set);
  await refreshed();
  byId("direction").value = openPage().direction;
};
byId("add-pages").onclick = byId("start").onclick = async () => add(await pick(), "pages");
byId("delete-page").onclick = async () => {
  const { title, number } = openPage();
  const words = "Its lines, and what you typed and confirmed on them, go too. Pictures of its symbols that you confirmed stay "
    + "in the alphabet, until you delete them there. Undo brings it all back.";
  if (await choose(`Delete ${title}?`, words, { delete: "Delete it" })) await change(`pages/${number}/delete`);
};
byId("page").onchange = ({ target }) => (location.hash = `pages/${target.value}`);
book.addEventListener("change", showMenu);
for (const view of ["pages-view", "book-view", "welcome"]) onDrop(byId(view), (drop) => add(drop, "pages"));

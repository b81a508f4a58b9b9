// The list of pages: add them, read them, and open one.

import { byId } from "./dom.js";
import { onDrop, pick } from "./files.js";
import { inTurn } from "./notices.js";
import { sheet } from "./sheet.js";
import { halvings } from "./viewer.js";
import { change, get, upload, workspace } from "./workspace.js";

let latest = 0; // the last request to show a page: slower, earlier ones are dropped

export function openPage() {
  const number = Number(location.hash.split("/")[1] ?? sheet.page?.number);
  return workspace.pages.find((page) => page.number === number) ?? workspace.pages[0];
}

export const readAll = (pages) =>
  inTurn(pages, ({ title }) => `Reading ${title}`, ({ number }) => get(`pages/${number}`));

function showInstead(words) {
  byId("no-page").textContent = words;
  byId("no-page").hidden = !words;
  byId("sheet").hidden = byId("inspector").hidden = Boolean(words);
  if (!words) return;
  byId("tally").textContent = "";
  sheet.page = null;
  sheet.dispatchEvent(new Event("close"));
}

export async function showPages() {
  const [page, mine] = [openPage(), ++latest];
  const options = workspace.pages.map(({ title, number }) => new Option(title, number, false, number === page.number));
  byId("page").replaceChildren(...options);
  byId("page").hidden = byId("delete-page").hidden = !page;
  if (!page) return showInstead("Drop scans, photos or PDFs of your pages here.");
  const isNew = page.scan !== sheet.page?.scan || page.number !== sheet.page.number;
  if (isNew) showInstead(`Reading ${page.title}…`);
  try {
    const reading = await get(`pages/${page.number}`);
    const copies = isNew && mine === latest && (await halvings(await (await fetch(page.scan)).blob()));
    if (mine !== latest) return;
    showInstead("");
    if (copies) sheet.viewer.open(copies, reading.size);
    sheet.show(page, reading);
    if (isNew && !document.activeElement.matches("input, select")) byId("text").focus();
  } catch (error) {
    if (mine === latest) showInstead(error.message);
  }
}

async function add(files) {
  const old = new Set(workspace.pages.map(({ number }) => number));
  await upload(files.map((each) => ({ ...each, route: "pages", direction: byId("direction").value })));
  const added = workspace.pages.filter(({ number }) => !old.has(number));
  if (added.length) location.hash = `pages/${added[0].number}`;
  await readAll(added);
}

byId("add-pages").onclick = async () => add(await pick());
byId("delete-page").onclick = () => change(`pages/${openPage().number}/delete`);
byId("page").onchange = ({ target }) => {
  location.hash = `pages/${target.value}`;
  target.blur();
};
onDrop(byId("pages-view"), add);

// Sort what was dropped into symbols, charts, fonts, pages and exports, and add it as one gesture.

import { ask, choose } from "./dialogs.js";
import { byId, counted } from "./dom.js";
import { suffixOf } from "./files.js";
import { isTable, labeller, numberedFolder } from "./naming.js";
import { inTurn, tell } from "./notices.js";
import { form, gesture, post, upload, uploadOne, workspace } from "./workspace.js";

const SMALL = 250; // pixels: a picture with no longer side is one symbol
const MOST_NAMED = 12;

const routed = (files, route, fields) => files.map((each) => ({ ...each, route, ...fields }));

function listed(names) {
  const more = names.length > MOST_NAMED ? `, and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + more;
}

function kindOf({ name }, usual) {
  const suffix = suffixOf(name);
  if (workspace.uploads.fonts.includes(suffix)) return "fonts";
  if (suffix === ".txt") return "lists";
  if (suffix === ".safetensors") return "exports";
  if (isTable(name) || (suffix === ".csv" && !name.includes("/"))) return "tables";
  if (suffix === ".xml" && !/(^|\/)(mets|metadata|doc)\.xml$/i.test(name)) return "layouts";
  return workspace.uploads.companions.includes(suffix) && (name.includes("/") || suffix === ".xml") ? "others" : usual;
}

/** Those that show many symbols. */
async function crowded(pictures) {
  const found = [];
  await inTurn(pictures, ({ name }) => `Looking at ${name}`, async (each, signal) => {
    const picture = await createImageBitmap(each.file).catch(() => null);
    const isSmall = picture && Math.max(picture.width, picture.height) <= SMALL;
    picture?.close();
    if (isSmall || each.file.size > workspace.uploads.limit) return;
    const { hasMany } = await post("inspect", form({ file: each.file }), signal);
    if (hasMany) found.push(each);
  });
  return found;
}

/** A chart's labels: the text file of its own name, or else the only one. */
function listOf({ name }, { charts, lists }) {
  const stem = (own) => own.replace(/\.[^./]*$/, "");
  const usual = lists.find((list) => /(^|\/)labels\.txt$/i.test(list.name)) ?? (lists.length === 1 && lists[0]);
  return lists.find((list) => stem(list.name) === stem(name)) ?? (charts.length === 1 && usual);
}

/** Unlike `text`, this follows a byte order mark. */
const textOf = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
  reader.readAsText(file);
});

async function sorted({ files, empty }, usual) {
  const kinds = { symbols: [], charts: [], pages: [], fonts: [], exports: [], tables: [], layouts: [], lists: [], others: [] };
  for (const each of files) kinds[kindOf(each, usual)].push(each);
  const unsure = await crowded(kinds.symbols);
  for (const [place, each] of unsure.entries()) {
    const left = unsure.slice(place);
    const choices = { pages: "A page", charts: "A chart", symbols: "One symbol" };
    if (left.length > 1) Object.assign(choices, { "all pages": `All ${left.length} are pages`, "all symbols": "All are symbols" });
    const choice = (await choose(`What is ${each.name}?`, "It shows many symbols.", choices)) ?? "others";
    const meant = choice.startsWith("all ") ? left : [each];
    kinds.symbols = kinds.symbols.filter((own) => !meant.includes(own));
    kinds[choice.replace("all ", "")].push(...meant);
    if (meant === left) break;
  }
  for (const chart of kinds.charts) chart.list = listOf(chart, kinds);
  kinds.others.push(...kinds.lists.filter((list) => !kinds.charts.some((chart) => chart.list === list)));
  if (kinds.others.length) tell(`Not used: ${listed(kinds.others.map(({ name }) => name))}.`);
  if (empty.length) tell(`Empty: ${listed(empty)}.`);
  return kinds;
}

async function withAnswers(kind, files, inGesture) {
  for (const { list, ...each } of files) {
    const dialog = byId(`${kind}-dialog`);
    if (list) dialog.querySelector("[name=labels]").value = await textOf(list.file);
    await ask(dialog, (answers) => uploadOne({ ...answers, ...each, route: `alphabet/${kind}` }, inGesture));
  }
}

async function layoutsOf(files) {
  const choices = { checked: "It is right", lines: "Take only the lines" };
  const words = "Text that is right counts as typed: it stays as it is, and the reader learns from it. "
    + "Either way, the XML takes the place of its page's lines, and of what you have typed on them.";
  const choice = files.length && (await choose("Has the text of this XML been checked?", words, choices));
  return choice ? routed(files, "layouts", { checked: choice === "checked" }) : [];
}

/** Null, if the person calls it off. */
async function labelsOf(symbols, tables) {
  const [pictures, names] = [symbols, tables].map((own) => own.map(({ name }) => name));
  const folder = !tables.length && numberedFolder(pictures);
  const choices = { one: `They all show ${folder}`, each: "Each is a symbol of its own" };
  const choice = folder ? await choose(`What is in ${folder}?`, "Its pictures are numbered.", choices) : "each";
  return { one: () => folder, each: labeller(pictures, names) }[choice] ?? null;
}

/** `usual` is what its pictures are, unless they look otherwise: symbols, charts or pages. */
export async function add(drop, usual) {
  const tops = [...new Set(drop.files.map(({ name }) => name.split("/")[0]))];
  const inGesture = gesture(`add ${tops.length === 1 ? tops[0] : counted(drop.files.length, "file")}`);
  const { symbols, charts, pages, fonts, exports, tables, layouts } = await sorted(drop, usual);
  const labelOf = await labelsOf(symbols, tables);
  if (!labelOf) return;
  const old = new Set(workspace.pages.map(({ number }) => number));
  await withAnswers("chart", charts, inGesture);
  await withAnswers("font", fonts, inGesture);
  await upload([
    ...routed(exports, "alphabet/exported"),
    ...symbols.map((each) => ({ ...each, route: "alphabet/picture", label: labelOf(each.name) })),
    ...routed(tables, "alphabet/meanings"),
    ...routed(pages, "pages", { direction: byId("direction").value }),
    ...(await layoutsOf(layouts)),
  ], inGesture);
  const first = workspace.pages.find(({ number }) => !old.has(number));
  if (first && usual === "pages" && !location.hash.startsWith("#groups")) location.hash = `pages/${first.number}`;
}

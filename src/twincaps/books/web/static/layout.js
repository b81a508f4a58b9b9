// Mend the open page's layout: its regions, its lines and their order.

import { choose as ask } from "./dialogs.js";
import { byId, element } from "./dom.js";
import { ARROWS } from "./placing.js";
import { sheet } from "./sheet.js";
import { colour } from "./viewer.js";
import { change, inOrder } from "./workspace.js";

const HUES = [212, 140, 30, 290, 180, 350];
let chosen = null; // a line's number
let moving = null; // how far each end of it has been dragged

const lines = () => sheet.written.filter(({ number }) => number);
const chosenLine = () => lines().find(({ number }) => number === chosen);
const mend = (path, body, then) => change(`pages/${sheet.page.number}/${path}`, body, then);
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** Runs of lines that share a region. */
function regions() {
  const runs = [];
  for (const line of lines()) {
    if (line.region !== runs.at(-1)?.[0].region) runs.push([]);
    runs.at(-1).push(line);
  }
  return runs;
}

const hueOf = (line) => `hsl(${HUES[line.region % HUES.length]} 70% 36%)`;

function pathOf(points) {
  return new Path2D(`M${points.join("L")}`);
}

const holds = (line, point) => new OffscreenCanvas(1, 1).getContext("2d").isPointInPath(pathOf(line.outline), ...point);

function shifted({ baseline }, points) {
  const [first, last] = [baseline[0], baseline.at(-1)];
  return points.map((point) => {
    const along = apart(point, first) / (apart(point, first) + apart(point, last) || 1);
    return point.map((own, axis) => own + (1 - along) * moving.start[axis] + along * moving.end[axis]);
  });
}

function paint(context, pixel) {
  Object.assign(context, { font: `600 ${12 * pixel}px system-ui`, textAlign: "center", textBaseline: "middle" });
  for (const [place, line] of lines().entries()) {
    const isChosen = line.number === chosen;
    const [outline, baseline] = [line.outline, line.baseline].map((own) => (isChosen && moving ? shifted(line, own) : own));
    context.fillStyle = context.strokeStyle = line.is_left_out ? colour("quiet") : hueOf(line);
    Object.assign(context, { globalAlpha: line.is_left_out ? 0.55 : isChosen ? 0.35 : 0.13, lineWidth: (isChosen ? 3 : 1) * pixel });
    context.fill(pathOf(outline));
    context.globalAlpha = 1;
    context.stroke(pathOf(baseline));
    const ends = sheet.page.direction === "rtl" ? [baseline.at(-1), baseline[0]] : [baseline[0], baseline.at(-1)];
    for (const [x, y] of ends.slice(0, 1 + isChosen)) context.fillRect(x - 9 * pixel, y - 8 * pixel, 18 * pixel, 16 * pixel);
    context.fillStyle = "#fff";
    context.fillText(place + 1, ...ends[0]);
  }
}

const reorder = (runs) => mend("order", { order: runs.flatMap((run) => run.map(({ number }) => [number, run.region ?? run[0].region])) });

function swapped(items, place, step) {
  return items.with(place, items[place + step]).with(place + step, items[place]);
}

/** At its region's end, it goes into the next region that is read, or left out, as its own is. */
function moveInOrder(step) {
  const runs = regions().map((run) => Object.assign(run, { region: run[0].region }));
  const own = runs.findIndex((run) => run.includes(chosenLine()));
  if (own < 0) return null;
  const run = runs[own];
  const beyond = step > 0 ? runs.slice(own + 1) : runs.slice(0, own).reverse();
  const next = beyond.find(([line]) => line.is_left_out === run[0].is_left_out);
  const place = run.indexOf(chosenLine());
  if (run[place + step]) run.splice(0, Infinity, ...swapped(run, place, step));
  else if (next) next.splice(step > 0 ? 0 : next.length, 0, ...run.splice(place, 1));
  return reorder(runs.filter(({ length }) => length));
}

function setAdding(isAdding) {
  const { viewer } = sheet;
  viewer.pending = null;
  viewer.marking = isAdding ? (box) => ((viewer.pending = box), viewer.draw()) : null;
  showTools();
}

async function deleteLine() {
  const line = chosenLine();
  if (!line || (line.typed && !(await ask("Delete this line?", `Its typed text goes too: ${line.typed}`, { delete: "Delete it" })))) return;
  await mend(`lines/${chosen}/delete`, {}, () => (chosen = null));
}

const COMMANDS = {
  add: () => setAdding(!sheet.viewer.marking),
  earlier: () => moveInOrder(-1),
  later: () => moveInOrder(1),
  delete: deleteLine,
};

function showTools() {
  for (const button of byId("mending").querySelectorAll("button")) button.disabled = button.dataset.mend !== "add" && !chosenLine();
  for (const row of byId("regions").querySelectorAll("li")) row.ariaSelected = row.number === chosen;
  byId("layout-hint").textContent = sheet.viewer.marking ? "Drag a box round the line on the scan."
    : chosenLine() ? "Drag the line, or one of its ends. Shift and an arrow move it too."
    : "Choose a line, on the scan or in the list.";
  sheet.viewer.draw();
}

function choose(line) {
  chosen = line?.number ?? null;
  showTools();
  byId("regions").querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
}

function regionOf(run, place, runs) {
  const [{ region, is_left_out }] = run;
  const button = (words, ariaLabel, command, disabled) => element("button", { ariaLabel, disabled, onclick: () => inOrder(command) }, words);
  const row = (line) => element("li", { number: line.number, onclick: () => choose(line) }, element("bdi", {}, (line.typed ?? line.reading) || "…"));
  const heading = element(
    "div",
    { className: "row" },
    element("b", {}, `Region ${place + 1}`),
    button("↑", "Read it earlier", () => reorder(swapped(runs, place, -1)), !place),
    button("↓", "Read it later", () => reorder(swapped(runs, place, 1)), place === runs.length - 1),
    button(is_left_out ? "Take in" : "Leave out", null, () => mend(`regions/${region}`, { is_left_out: !is_left_out }), false),
  );
  const list = element("ol", { start: lines().indexOf(run[0]) + 1 }, ...run.map(row));
  const section = element("section", { className: is_left_out ? "left-out" : "" }, heading, list);
  section.style.borderColor = hueOf(run[0]);
  return section;
}

export function showLayout() {
  sheet.viewer.overlay = paint;
  moving = null;
  byId("regions").replaceChildren(...regions().map(regionOf));
  showTools();
}

const whileShown = (kind, handle) => sheet.addEventListener(kind, (event) => sheet.mode === "layout" && handle(event));
whileShown("tap", (event) => {
  event.preventDefault();
  byId("regions").focus();
  choose(lines().find((line) => holds(line, event.detail)));
});
whileShown("drag", (event) => {
  const [[from, to, grip], line] = [event.detail, chosenLine()];
  const isNear = line ? [line.baseline[0], line.baseline.at(-1)].map((end) => apart(end, from) < grip) : [];
  if (!line || !(isNear.includes(true) || holds(line, from))) return;
  event.preventDefault();
  const shift = to.map((own, axis) => own - from[axis]);
  moving = { start: isNear[1] ? [0, 0] : shift, end: isNear[0] && !isNear[1] ? [0, 0] : shift };
  sheet.viewer.draw();
});
whileShown("release", () => {
  const [box, shifts] = [sheet.viewer.pending?.map((side) => Math.max(0, Math.round(side))), moving];
  if (box) setAdding(false);
  if (box || shifts) inOrder(() => (box ? mend("add-line", { box }) : mend(`lines/${chosen}/move`, shifts)).then(showLayout));
});
sheet.addEventListener("close", () => (chosen = null));
for (const button of byId("mending").querySelectorAll("button")) button.onclick = () => inOrder(COMMANDS[button.dataset.mend]);
addEventListener("keydown", (event) => {
  if (!byId("regions").checkVisibility() || event.target.closest("input, select, dialog")) return;
  const [axis, way] = ARROWS[event.key] ?? [];
  const shift = [0, 1].map((own) => (own === axis ? way * Math.max(1, Math.min(...sheet.size) / 300) : 0));
  const command = way && event.shiftKey ? () => chosenLine() && mend(`lines/${chosen}/move`, { start: shift, end: shift })
    : way ? () => choose(lines()[lines().indexOf(chosenLine()) + way] ?? chosenLine())
    : { Delete: COMMANDS.delete, Escape: () => setAdding(false) }[event.key];
  if (!command) return;
  event.preventDefault();
  inOrder(command);
});

// The symbols that have no name yet, in groups: name one, merge some, or take strays out.

import { add } from "./adding.js";
import { byId, counted, element, symbolPicture } from "./dom.js";
import { onDrop } from "./files.js";
import { book } from "./status.js";
import { change, get, inOrder, workspace } from "./workspace.js";

const AT_A_TIME = 25;
let [rows, most, latest] = [new Map(), AT_A_TIME, 0];

const ticked = () => [...rows.values()].filter(({ tick }) => tick.checked);
const showMerge = () => (byId("merge-groups").disabled = ticked().length < 2);

class Row {
  tick = element("input", { type: "checkbox", ariaLabel: "Tick it, to merge it", onchange: showMerge });
  label = element("input", { ariaLabel: "Its label", placeholder: "Its label", autocomplete: "off", dir: "auto" });
  count = element("span", { className: "quiet" });
  takeOut = element("button", { type: "button", hidden: true, onclick: () => this.#takeOut() });
  guess = element("button", { type: "button", onclick: () => ((this.label.value = this.guess.label), this.form.requestSubmit()) });
  pictures = element("div", { className: "members" });
  strays = new Set();

  constructor() {
    this.label.setAttribute("list", "labels");
    const controls = [this.tick, this.label, element("button", { className: "main" }, "Name"), this.guess, this.count, this.takeOut];
    this.form = element("form", { onsubmit: (event) => this.#name(event) }, element("div", { className: "row" }, ...controls), this.pictures);
  }

  show({ count, shown, guess }) {
    this.count.textContent = counted(count, "copy", "copies");
    Object.assign(this.guess, { label: guess, textContent: `It is ${guess}`, hidden: !guess });
    if (`${shown}` === `${this.shown}`) return;
    this.shown = shown;
    this.strays.clear();
    this.pictures.replaceChildren(...shown.map((member) => this.#button(member)));
    this.takeOut.hidden = true;
  }

  #button(member) {
    const onclick = () => {
      if (!this.strays.delete(member)) this.strays.add(member);
      button.ariaPressed = this.strays.has(member);
      this.takeOut.hidden = !this.strays.size;
      this.takeOut.textContent = `Take out ${counted(this.strays.size, "stray")}`;
    };
    const button = element("button", { type: "button", tabIndex: -1, ariaLabel: "A stray", onclick }, symbolPicture(...member));
    return button;
  }

  #takeOut() {
    change("groups/take-out", { members: [...this.strays] });
  }

  async #name(event) {
    event.preventDefault();
    const members = this.shown.filter((each) => !this.strays.has(each));
    const body = { members, strays: [...this.strays], label: this.label.value.trim() };
    if (this.isSaving || !members.length) return;
    // With no label, Enter passes over it.
    this.form.nextElementSibling?.querySelector("[list]")?.focus();
    if (!body.label) return;
    this.isSaving = true;
    if (!(await change("copies/label", body, () => this.form.remove()))) this.label.focus();
    this.isSaving = false;
  }
}

export async function showGroups() {
  const [mine, { revision }] = [++latest, workspace];
  const { groups, isReady } = await get("groups");
  if (mine !== latest || workspace.saved > revision) return;
  const words = !workspace.pages.length ? "Drop scans of your pages here, and their symbols are sorted into groups."
    : !isReady ? "Grouping the symbols…"
    : !groups.length ? "Every group has a name."
    : `${counted(groups.length, "group")}. Click any strays in one, type its label, and press Enter.`;
  byId("groups-count").textContent = words;
  // A group keeps its row, and what was typed there, while it keeps any of its symbols.
  const old = new Map([...rows.values()].flatMap((row) => row.shown.map((member) => [`${member}`, row])));
  rows = new Map();
  for (const group of groups.slice(0, most)) {
    const row = group.shown.map((member) => old.get(`${member}`)).find((own) => own?.form.isConnected && !rows.has(own.form)) ?? new Row();
    row.show(group);
    rows.set(row.form, row);
  }
  const list = byId("groups");
  [...list.children].filter((each) => !rows.has(each)).forEach((each) => each.remove());
  [...rows.keys()].forEach((each, place) => list.children[place] === each || list.insertBefore(each, list.children[place] ?? null));
  const onclick = () => ((most += AT_A_TIME), showGroups());
  if (groups.length > most) list.append(element("button", { onclick }, "Show more groups"));
  showMerge();
}

byId("merge-groups").onclick = () => {
  const chosen = ticked();
  const label = chosen.find((row) => row.label.value)?.label.value ?? "";
  const keepLabel = () => chosen.forEach((row) => ([row.tick.checked, row.label.value] = [false, label]));
  inOrder(() => change("groups/merge", { members: chosen.map(({ shown }) => shown[0]) }, keepLabel));
};
book.addEventListener("change", () => byId("groups-view").hidden || showGroups());
onDrop(byId("groups-view"), (drop) => add(drop, "pages"));

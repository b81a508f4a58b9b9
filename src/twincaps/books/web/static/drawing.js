// Draw or paste a symbol, see its nearest classes, and add it to the alphabet.

import { byId, candidateButton, element } from "./dom.js";
import { onDrop } from "./files.js";
import { warn } from "./notices.js";
import { Pad } from "./pad.js";
import { change, checkSize, form, post, workspace } from "./workspace.js";

const keeping = byId("keep-drawing");
export const pad = new Pad(byId("pad"), setSymbol);
let symbol = null;
let isSaving = false;

function setSymbol(file) {
  symbol = file;
  dispatchEvent(new Event("stroke"));
  return answer();
}

function show(verdict, candidates = []) {
  const button = (each) => {
    const odds = element("span", { className: "quiet" }, `${Math.round(100 * each.probability)}% alike`);
    return candidateButton(each, () => (keeping.elements.label.value = each.label), odds);
  };
  byId("verdict").textContent = verdict;
  byId("nearest").replaceChildren(...candidates.map(button));
}

async function answer() {
  const asked = symbol;
  keeping.querySelector(".main").disabled = !asked;
  if (!asked) return show("Draw a symbol, or paste a picture of one");
  if (!workspace.classes.length) return show("Give it a label, to start the alphabet");
  try {
    checkSize(asked);
    const { known, candidates } = await post("try", form({ file: asked }));
    if (asked === symbol) show(known ? candidates[0].label : "None of these", candidates);
  } catch (error) {
    warn(`${asked.name ?? "The drawing"}: ${error.message}`);
    if (asked === symbol) show("");
  }
}

function clear() {
  pad.clear();
  setSymbol(null);
}

function take(file) {
  if (file) pad.show(file);
}

export async function showDrawing() {
  await (symbol ? answer() : Promise.all([answer(), post("ready")]));
}

byId("clear").onclick = clear;
keeping.onsubmit = async (event) => {
  event.preventDefault();
  if (isSaving || !symbol) return;
  isSaving = true;
  await change("alphabet/drawing", form({ file: symbol, label: keeping.elements.label.value }), () => {
    keeping.reset();
    clear();
  });
  isSaving = false;
};
onDrop(byId("draw-view"), ({ files: [first] }) => take(first?.file));
addEventListener("paste", (event) => {
  if (!byId("draw-view").hidden) take(event.clipboardData.files[0]);
});

// The alphabet: its sources, its classes, and the dialog that edits one.

import { add } from "./adding.js";
import { ask } from "./dialogs.js";
import { byId, counted, element, thumbnail } from "./dom.js";
import { onDrop, pick } from "./files.js";
import { change, refreshed, send, watch, workspace } from "./workspace.js";

const PICTURES_ON_A_CARD = 3;

function card(kind) {
  const { label, text, pictures } = kind;
  const meaning = text === null ? "left out" : text;
  const note = [meaning, pictures.length > 1 && `×${pictures.length}`].filter(Boolean).join("  ");
  return element(
    "button",
    { title: label, onclick: () => edit(kind) },
    element("span", {}, ...pictures.slice(0, PICTURES_ON_A_CARD).map(thumbnail)),
    element("span", {}, element("b", { dir: "auto" }, label), element("bdi", { className: "quiet" }, note)),
  );
}

async function edit(kind) {
  const dialog = byId("class-dialog");
  const fields = dialog.querySelector("form").elements;
  // Without it there would be no class, and that has a button of its own.
  const keepTheLast = () => {
    const only = byId("class-pictures").querySelector(":scope > :only-child");
    if (only) Object.assign(only, { disabled: true, title: "The class's only picture" });
  };
  const remover = (picture) => {
    const onclick = async () => {
      if (await change(`pictures/${picture}/delete`)) button.remove();
      keepTheLast();
    };
    const button = element("button", { type: "button", title: "Delete this picture", onclick }, thumbnail(picture));
    return button;
  };
  byId("class-pictures").replaceChildren(...kind.pictures.map(remover));
  keepTheLast();
  fields.label.value = kind.label;
  fields.text.value = kind.text ?? "";
  fields.ignore.checked = kind.text === null;
  await ask(dialog, (answers) => answers.choice === "delete"
    ? send("classes/delete", { label: kind.label })
    : send("classes/edit", { ...answers, old: kind.label, ignore: "ignore" in answers }).catch(async (error) => {
      await refreshed(); // so that a second try is for the workspace as it is now
      throw error;
    }));
  await refreshed();
}

export function showAlphabet() {
  const { classes } = workspace;
  const pictures = classes.reduce((sum, kind) => sum + kind.pictures.length, 0);
  byId("alphabet-count").textContent = classes.length
    ? `${counted(classes.length, "class", "classes")}, ${counted(pictures, "picture")}. Choose a class to rename, merge or delete it.`
    : "No symbols yet. Choose a source above, or drop files on it.";
  byId("classes").replaceChildren(...classes.map(card));
}

for (const [id, usual, options] of [
  ["add-pictures", "symbols"],
  ["add-folder", "symbols", { webkitdirectory: true }],
  ["add-chart", "charts"],
  ["add-font", "symbols"],
  ["add-exported", "symbols"],
]) {
  byId(id).onclick = async () => add(await pick(options), usual);
  onDrop(byId(id), (drop) => add(drop, usual));
}
onDrop(byId("alphabet-view"), (drop) => add(drop, "symbols"));
watch(() => byId("labels").replaceChildren(...workspace.classes.map(({ label }) => new Option(label))));

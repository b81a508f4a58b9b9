// The alphabet: its sources, its classes, and the dialog that edits one.

import { ask, byId, counted, element, thumbnail } from "./dom.js";
import { onDrop, pick, suffixOf } from "./files.js";
import { change, upload, watch, workspace } from "./workspace.js";

const PICTURES_ON_A_CARD = 3;

async function withAnswers(kind, files) {
  const answers = files.length && (await ask(byId(`${kind}-dialog`)));
  return answers ? files.map((each) => ({ ...answers, ...each, route: `alphabet/${kind}` })) : [];
}

const addCharts = async (files) => upload(await withAnswers("chart", files));
const addFonts = async (files) => upload(await withAnswers("font", files));

async function addAny(files) {
  const fonts = files.filter(({ name }) => workspace.uploads.fonts.includes(suffixOf(name)));
  const tables = files.filter(({ name }) => suffixOf(name) === ".csv");
  const pictures = files.filter((each) => !fonts.includes(each) && !tables.includes(each));
  await upload([
    ...pictures.map((each) => ({ ...each, route: "alphabet/picture" })),
    ...(await withAnswers("font", fonts)),
    ...tables.map((each) => ({ ...each, route: "alphabet/meanings" })),
  ]);
}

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
  const remover = (picture) => {
    const onclick = async () => {
      if (await change(`pictures/${picture}/delete`)) button.remove();
      if (!byId("class-pictures").children.length) dialog.close();
    };
    const button = element("button", { type: "button", title: "Delete this picture", onclick }, thumbnail(picture));
    return button;
  };
  byId("class-pictures").replaceChildren(...kind.pictures.map(remover));
  fields.label.value = kind.label;
  fields.text.value = kind.text ?? "";
  fields.ignore.checked = kind.text === null;
  const answers = await ask(dialog);
  if (answers?.choice === "delete") await change("classes/delete", { label: kind.label });
  else if (answers) await change("classes/edit", { ...answers, old: kind.label, ignore: "ignore" in answers });
}

export function showAlphabet() {
  const { classes } = workspace;
  const pictures = classes.reduce((sum, kind) => sum + kind.pictures.length, 0);
  byId("alphabet-count").textContent = classes.length
    ? `${counted(classes.length, "class", "classes")}, ${counted(pictures, "picture")}. Choose a class to rename, merge or delete it.`
    : "No symbols yet. Choose a source above, or drop files on it.";
  byId("classes").replaceChildren(...classes.map(card));
}

for (const [id, add, options] of [
  ["add-pictures", addAny],
  ["add-folder", addAny, { webkitdirectory: true }],
  ["add-chart", addCharts],
  ["add-font", addFonts],
]) {
  byId(id).onclick = async () => add(await pick(options));
  onDrop(byId(id), add);
}
onDrop(byId("alphabet-view"), addAny);
watch(() => byId("labels").replaceChildren(...workspace.classes.map(({ label }) => new Option(label))));

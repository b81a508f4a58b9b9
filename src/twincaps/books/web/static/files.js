// What is picked or dropped: `files`, each a `file` with its `name` from the top of the drop, and `empty` folders.

import { element } from "./dom.js";
import { workspace } from "./workspace.js";

export const suffixOf = (name) => name.toLowerCase().match(/\.[^./]*$/)?.[0] ?? "";

export function pick(options = {}) {
  const input = element("input", { type: "file", multiple: true, ...options });
  return new Promise((resolve) => {
    input.onchange = () => resolve(tidied([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }))));
    input.click();
  });
}

export function onDrop(target, take) {
  target.addEventListener("dragover", (event) => {
    event.preventDefault();
    event.stopPropagation();
    target.classList.add("dropping");
  });
  target.addEventListener("dragleave", () => target.classList.remove("dropping"));
  target.addEventListener("drop", async (event) => {
    event.preventDefault();
    event.stopPropagation();
    target.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const entries = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    take(tidied((await Promise.all(entries.map(filesOf))).flat()));
  });
}

async function filesOf(entry) {
  if (entry instanceof File) return [{ file: entry, name: entry.name }];
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), name }];
  const reader = entry.createReader();
  const files = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    files.push(...(await Promise.all(some.map(filesOf))).flat());
  }
  return files.length ? files : [{ name }];
}

/** In order, and without what systems leave in folders. */
function tidied(found) {
  const isHidden = (part) => part.startsWith(".") || [...workspace.uploads.system, "thumbs.db", "desktop.ini"].includes(part);
  const kept = found
    .filter(({ name }) => !name.toLowerCase().split("/").slice(name.includes("/")).some(isHidden))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return { files: kept.filter(({ file }) => file), empty: kept.filter(({ file }) => !file).map(({ name }) => name) };
}

// Files that are picked or dropped, each as its `file` and its `name`.

import { element } from "./dom.js";
import { workspace } from "./workspace.js";

export const suffixOf = (name) => name.toLowerCase().match(/\.[^./]*$/)?.[0] ?? "";

export function pick(options = {}) {
  const input = element("input", { type: "file", multiple: true, ...options });
  return new Promise((resolve) => {
    input.onchange = () => {
      const files = [...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));
      resolve(tidied(files, options.webkitdirectory));
    };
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
    const files = (await Promise.all(entries.map(filesOf))).flat();
    take(tidied(files, entries.length === 1 && entries[0].isDirectory));
  });
}

async function filesOf(entry) {
  if (entry instanceof File) return [{ file: entry, name: entry.name }];
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const files = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    files.push(...(await Promise.all(some.map(filesOf))).flat());
  }
  return files;
}

/** In order, and without what systems leave in folders. Names start below a lone folder. */
function tidied(files, isOneFolder) {
  const { companions, system } = workspace.uploads;
  const isWanted = ({ name }) => {
    const parts = name.toLowerCase().split("/").slice(isOneFolder ? 1 : 0);
    if (parts.some((part) => part.startsWith(".") || system.includes(part))) return false;
    return !name.includes("/") || parts.join("/") === "symbols.csv" || !companions.includes(suffixOf(name));
  };
  return files
    .filter(isWanted)
    .map(({ file, name }) => ({ file, name: isOneFolder ? name.slice(name.indexOf("/") + 1) : name }))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

// Which class each picture of a drop is of. A folder gives the same classes however it is dropped.

const folderOf = (name) => name.slice(0, Math.max(0, name.lastIndexOf("/")));
const lastOf = (name) => name.slice(name.lastIndexOf("/") + 1);
const stemOf = (name) => lastOf(name).replace(/\.[^.]*$/, "");
const isBelow = (name, folder) => !folder || name.startsWith(`${folder}/`);

export const isTable = (name) => lastOf(name).toLowerCase() === "symbols.csv";

/** The folder, if it is dropped alone and only numbers tell its pictures apart, as in one class's. */
export function numberedFolder(pictures) {
  const [folder, ...others] = new Set(pictures.map(folderOf));
  const stems = pictures.map(stemOf);
  const areNumbered = new Set(stems.map((stem) => stem.replace(/[\d\s_()-]/g, ""))).size === 1 && /\d/.test(stems.join(""));
  return folder && !folder.includes("/") && !others.length && areNumbered ? folder : null;
}

/** A function from a picture's name to its label. `tables` are the names of any symbols.csv. */
export function labeller(pictures, tables) {
  const roots = tables.map(folderOf).filter(Boolean).sort((a, b) => b.length - a.length);
  const rootOf = (name) => roots.find((root) => isBelow(name, root));
  const folders = [...new Set(pictures.filter((name) => !rootOf(name)).map(folderOf))].filter(Boolean);
  const inner = folders.filter((folder) => !folders.some((other) => isBelow(other, folder)));
  const hasTwins = new Set(inner.map(lastOf)).size < inner.length;
  let shared = inner[0] ?? "";
  while (!inner.every((folder) => isBelow(folder, shared))) shared = folderOf(shared);
  // A folder that is dropped alone and holds only pictures is an alphabet, and not one class.
  const isFlat = folders.length === 1 && !folders[0].includes("/");
  return (name) => {
    const [root, folder] = [rootOf(name), folderOf(name)];
    if (root) return folder.slice(root.length + 1) || stemOf(name);
    if (isFlat || !inner.includes(folder)) return stemOf(name);
    return hasTwins ? folder.slice(shared && shared.length + 1) : lastOf(folder);
  };
}

// Download the pages' text or XML, the alphabet, or the reader.

import { ask, choose } from "./dialogs.js";
import { byId, element } from "./dom.js";
import { saveDrafts } from "./drafts.js";
import { dismiss, inTurn, warn } from "./notices.js";
import { openPage } from "./pages.js";
import { book } from "./status.js";
import { change, post, request, workspace } from "./workspace.js";

const dialog = byId("export-dialog");

async function download(path, signal) {
  const response = await request(path, { signal });
  const [, encoded, plain] = response.headers.get("Content-Disposition").match(/''(.*)|"(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  for (const fault of JSON.parse(response.headers.get("Left-Out") ?? "[]")) {
    dismiss(fault);
    warn(`Left out of the export: ${fault}`);
  }
}

byId("export").onclick = async () => {
  const has = { alphabet: workspace.classes.length, reader: book.hasReader };
  for (const button of dialog.querySelectorAll(".sources button")) button.disabled = !(has[button.value] ?? workspace.pages.length);
  const { choice, scope, marks } = (await ask(dialog)) ?? {};
  if (!choice) return;
  dismiss();
  const words = "The export would lack them. They are marked in amber under Lines.";
  if (!(await saveDrafts()) && !(await choose("Some typed lines are not saved", words, { go: "Export all the same" }))) return;
  const pages = choice in has ? [] : scope === "one" ? [openPage()] : workspace.pages;
  const which = pages.length === 1 ? `&number=${pages[0].number}` : "";
  const read = ({ number }, signal) => post(`pages/${number}/read`, {}, signal);
  if (!(await inTurn(pages, ({ title }) => `Reading ${title}`, read))) return;
  await inTurn([`export/${choice}?were_read=true&plain=${!marks}${which}`], () => "Exporting", download);
};
byId("erase").onclick = async () => {
  dialog.close();
  const words = "It goes from the disk for good. Nothing that you did before now can then be undone. The other pages keep "
    + "their text. If you deleted a page of a PDF or a TIFF, the rest is stored page by page, which takes a while.";
  if (await choose("Erase what you have deleted?", words, { erase: "Erase it" })) await change("erase");
};

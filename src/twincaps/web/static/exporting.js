// Download the pages' text or XML, or the alphabet.

import { ask, byId, element } from "./dom.js";
import { inTurn } from "./notices.js";
import { openPage, readAll } from "./pages.js";
import { request, workspace } from "./workspace.js";

async function download(path) {
  const response = await request(path);
  const [, encoded, plain] = response.headers.get("Content-Disposition").match(/''(.*)|"(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("export").onclick = async () => {
  const dialog = byId("export-dialog");
  for (const button of dialog.querySelectorAll(".sources button")) {
    button.disabled = !workspace[button.value === "alphabet" ? "classes" : "pages"].length;
  }
  const { choice, scope } = (await ask(dialog)) ?? {};
  if (!choice) return;
  const pages = choice === "alphabet" ? [] : scope === "one" ? [openPage()] : workspace.pages;
  const which = pages.length === 1 ? `?number=${pages[0].number}` : "";
  // Here, rather than within the download, so that there is progress to show.
  if (await readAll(pages)) await inTurn([`export/${choice}${which}`], () => "Exporting", download);
};

// Messages, which stay until they are dismissed, and the progress of long jobs.

import { byId, element } from "./dom.js";

export function tell(text) {
  const messages = byId("messages");
  if ([...messages.children].some((each) => each.firstChild.textContent === text)) return;
  const dismiss = element("button", { ariaLabel: "Dismiss", onclick: () => message.remove() }, "×");
  const message = element("p", {}, element("span", {}, text), dismiss);
  messages.append(message);
}

export function dismissAll() {
  byId("messages").replaceChildren();
}

const jobs = new Set();

function showProgress() {
  const box = byId("progress");
  const job = [...jobs].at(-1);
  box.hidden = !job;
  if (!job) return;
  const [words, bar] = box.children;
  words.textContent = job.total > 1 ? `${job.text} (${job.done + 1} of ${job.total})` : job.text;
  if (job.total > 1) bar.value = job.done / job.total;
  else bar.removeAttribute("value");
}

/** One item may fail, and the rest go on. Resolves to whether all of them went well. */
export async function inTurn(items, describe, work) {
  const job = { total: items.length };
  let allWell = true;
  jobs.add(job);
  for (const [done, item] of items.entries()) {
    Object.assign(job, { done, text: describe(item) });
    showProgress();
    try {
      await work(item);
    } catch (error) {
      allWell = false;
      tell(error.message);
    }
  }
  jobs.delete(job);
  showProgress();
  return allWell;
}

// Messages, and the progress of long jobs. They have room of their own, and cover nothing.

import { byId, element } from "./dom.js";

function say(text, className) {
  const messages = byId("messages");
  if ([...messages.children].some((each) => each.firstChild.textContent === text)) return;
  const dismiss = element("button", { ariaLabel: "Dismiss", onclick: () => message.remove() }, "×");
  const message = element("p", { className }, element("span", {}, text), dismiss);
  messages.append(message);
}

export const tell = (text) => say(text, "note");
export const warn = (text) => say(text, "fault");

/** With no text, all of them. */
export function dismiss(text) {
  for (const each of [...byId("messages").children]) {
    if (text === undefined || each.firstChild.textContent === text) each.remove();
  }
}

const jobs = new Set();

function showProgress() {
  const box = byId("progress");
  const job = [...jobs].at(-1);
  box.hidden = !job;
  if (!job) return;
  const [words, bar, stop] = box.children;
  words.textContent = job.total > 1 ? `${job.text} (${job.done + 1} of ${job.total})` : job.text;
  if (job.total > 1) bar.value = job.done / job.total;
  else bar.removeAttribute("value");
  stop.onclick = () => job.stopper.abort();
}

/** One item may fail, and the rest go on. `work` gets a signal too. Resolves to false if stopped. */
export async function inTurn(items, describe, work) {
  const job = { total: items.length, stopper: new AbortController() };
  const { signal } = job.stopper;
  jobs.add(job);
  for (const [done, item] of items.entries()) {
    if (signal.aborted) break;
    Object.assign(job, { done, text: describe(item) });
    showProgress();
    await work(item, signal).catch((error) => signal.aborted || warn(error.message));
  }
  jobs.delete(job);
  showProgress();
  return !signal.aborted;
}

// The server's workspace as this tab last saw it, and the one way to change it.

import { byId } from "./dom.js";
import { dismiss, inTurn, tell, warn } from "./notices.js";

const NO_SERVER = "twincaps does not answer. What was saved is safe. Run `twincaps serve` again.";

export const workspace = { classes: [], pages: [], saved: -1 }; // the revision of this tab's last change
const [watchers, statusWatchers] = [[], []];
let seen = -1; // a change that is sent with an older revision than the server's is refused
let [lastChange, lastShowing, lastCommand] = Array(3).fill(Promise.resolve());
let waiting = 0;

export async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error(NO_SERVER);
  });
  dismiss(NO_SERVER);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `twincaps failed with status ${response.status}. See its terminal.`);
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}, signal = null) {
  const options = body instanceof FormData
    ? { body }
    : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return (await request(path, { method: "POST", signal, ...options })).json();
}

export function form(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

/** After each change, and when a new reader has learnt. */
export const watch = (show) => watchers.push(show);
/** After each answer. It is told whether the background has finished anything since the last. */
export const watchStatus = (show) => statusWatchers.push(show);

export async function refresh() {
  const found = await get(`workspace?seen=${workspace.revision ?? -1}&run=${workspace.run}`);
  const isNewRun = found.run !== workspace.run;
  if (!isNewRun && found.revision < workspace.revision) return shown();
  const isNew = isNewRun || found.revision > workspace.revision || found.readWith !== workspace.readWith;
  const hasResults = found.background.results !== workspace.background?.results;
  if (isNewRun) seen = workspace.saved = -1;
  Object.assign(workspace, found);
  statusWatchers.forEach((show) => show(isNew || hasResults));
  return isNew ? showAll() : shown();
}

export function showAll() {
  const { revision } = workspace;
  lastShowing = Promise.all(watchers.map((show) => show())).then(() => (seen = Math.max(seen, revision)));
  return shown();
}

/** A showing gives way to a later one, so this waits for the last. */
async function shown() {
  for (let awaited; awaited !== lastShowing; ) await (awaited = lastShowing).catch((error) => warn(error.message));
}

/** Keys act one after another, each on what the last has left, however fast they come. */
export const inOrder = (command) => (lastCommand = lastCommand.then(command).catch((error) => warn(error.message)));

/** Changes that share one are undone together. */
export function gesture(action) {
  dismiss();
  return `&${new URLSearchParams({ gesture: crypto.randomUUID(), action: action.slice(0, 200) })}`;
}

/** Changes go one at a time, and each resolves once it is on disk. */
export function send(path, body, inGesture = "") {
  waiting += 1;
  byId("saving").textContent = "Saving…";
  const sent = lastChange.then(async () => {
    const answer = await post(`${path}?seen=${seen}${inGesture}`, body);
    if (answer.revision === seen + 1) seen += 1;
    workspace.saved = answer.revision;
    if (!inGesture) dismiss();
    answer.notes.forEach(tell);
    return answer;
  });
  const end = (words) => () => {
    waiting -= 1;
    if (!waiting) byId("saving").textContent = words;
  };
  lastChange = sent.then(end(`Saved in ${workspace.name}`), end("The last change was not made"));
  return sent;
}

export const isSaving = () => waiting > 0;

export const refreshed = () => refresh().catch((error) => warn(error.message));

/** Sends it, and shows the outcome. Resolves to whether it was made. */
export async function change(path, body, beforeShowing = () => {}) {
  const answer = await send(path, body).catch((error) => warn(error.message));
  if (answer) beforeShowing(answer);
  await refreshed();
  return Boolean(answer);
}

export function checkSize(file) {
  const { limit } = workspace.uploads;
  if (file.size > limit) throw new Error(`it is over the limit of ${limit / 1e6} MB.`);
}

/** An upload has a `route`, a `file`, its `name`, and any other fields. */
export async function uploadOne({ route, ...fields }, inGesture) {
  try {
    checkSize(fields.file);
    await send(route, form(fields), inGesture);
  } catch (error) {
    throw new Error(`${fields.name}: ${error.message}`);
  }
}

export async function upload(uploads, inGesture) {
  await inTurn(uploads, ({ name }) => `Adding ${name}`, (each) => uploadOne(each, inGesture));
  await refreshed();
}

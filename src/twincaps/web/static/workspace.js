// The server's workspace as this tab last saw it, and the one way to change it.

import { byId } from "./dom.js";
import { inTurn, tell } from "./notices.js";

const NO_SERVER = "twincaps does not answer. What was saved is safe. Run `twincaps serve` again.";

export const workspace = { classes: [], pages: [] };
const watchers = [];
let seen = -1; // a change that is sent with an older revision than the server's is refused
let lastChange = Promise.resolve();
let waiting = 0;

export async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error(NO_SERVER);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `twincaps failed with status ${response.status}. See its terminal.`);
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}) {
  const options = body instanceof FormData
    ? { body }
    : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return (await request(path, { method: "POST", ...options })).json();
}

export function form(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

export const watch = (show) => watchers.push(show);

export async function refresh() {
  const found = await get(`workspace?seen=${workspace.revision ?? -1}&run=${workspace.run}`);
  // A server that was started again may have another workspace.
  if (found && workspace.run && found.run !== workspace.run) return location.reload();
  if (!found || found.revision <= workspace.revision) return;
  Object.assign(workspace, found);
  await showAll();
}

export async function showAll() {
  const { revision } = workspace;
  await Promise.all(watchers.map((show) => show()));
  seen = Math.max(seen, revision);
}

/** Changes go one at a time, and each resolves once it is on disk. */
export function send(path, body) {
  waiting += 1;
  byId("saving").textContent = "Saving…";
  const sent = lastChange.then(async () => {
    const answer = await post(`${path}?seen=${seen}`, body);
    if (answer.revision === seen + 1) seen += 1;
    return answer;
  });
  const end = (words) => () => {
    waiting -= 1;
    if (!waiting) byId("saving").textContent = words;
  };
  lastChange = sent.then(end(`Saved in ${workspace.name}`), end("The last change was not made"));
  return sent;
}

/** Sends it, and shows the outcome. Resolves to whether it was made. */
export async function change(path, body, beforeShowing = () => {}) {
  const answer = await send(path, body).catch((error) => tell(error.message));
  if (answer) beforeShowing(answer);
  await refresh().catch((error) => tell(error.message));
  return Boolean(answer);
}

export function checkSize(file) {
  const { limit } = workspace.uploads;
  if (file.size > limit) throw new Error(`it is over the limit of ${limit / 1e6} MB.`);
}

/** Each upload has a `route`, a `file`, its `name`, and any other fields. */
export async function upload(uploads) {
  await inTurn(uploads, ({ name }) => `Adding ${name}`, async ({ route, ...fields }) => {
    try {
      checkSize(fields.file);
      await send(route, form(fields));
    } catch (error) {
      throw new Error(`${fields.name}: ${error.message}`);
    }
  });
  await refresh();
}

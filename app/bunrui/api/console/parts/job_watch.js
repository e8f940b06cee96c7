// Keeps track of the unfinished jobs for every page. It asks only while there are some.

import { get, isOutage, may, path } from "../api.js";
import { fill, h } from "../dom.js";

const PAUSE = 1500;
const listeners = new Set();
let [unfinished, timer, latest] = [[]];

export const jobCount = h("span.badge", { hidden: true, title: "Queued or running" });

/** Calls `listener(unfinished, ended)` after each look, until `signal` aborts. */
export function onJobs(signal, listener) {
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
}

export async function checkJobs() {
  clearTimeout(timer);
  if (!may("train") || document.hidden) return;
  const turn = (latest = Symbol());
  try {
    // In this order, a job that starts meanwhile is seen twice and not missed.
    const [queued, running] = [await withStatus("queued"), await withStatus("running")];
    const now = new Map([...queued, ...running].map((job) => [job.id, job]));
    const ended = await Promise.all(unfinished.filter(({ id }) => !now.has(id)).map(({ id }) => get(path`jobs/${id}`)));
    if (turn !== latest) return;
    unfinished = [...now.values()];
    fill(jobCount, unfinished.length).hidden = !unfinished.length;
    await Promise.all([...listeners].map((listener) => listener(unfinished, ended)));
  } catch (error) {
    // The page's own requests say what is wrong. Only an outage is worth waiting out.
    if (error.status && !isOutage(error)) unfinished = [];
  }
  if (turn === latest && unfinished.length) timer = setTimeout(checkJobs, PAUSE);
}

const withStatus = async (status) => (await get(`jobs?status=${status}&limit=1000`)).items;

document.addEventListener("visibilitychange", checkJobs);

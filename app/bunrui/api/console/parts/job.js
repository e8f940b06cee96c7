import { asError, path, send } from "../api.js";
import { fill, h } from "../dom.js";
import { when } from "../format.js";
import { action, failure } from "../widgets.js";
import { follow, isUnfinished } from "./job_events.js";
import { checkJobs } from "./job_watch.js";
import { arrival } from "./promotion.js";

const BADGES = { failed: "span.badge.error", cancelled: "span.badge.warning" };

/** A progress bar with a way to cancel. */
function progress(job) {
  const [bar, stage] = [h("progress", { max: 1, ariaLabel: "Progress" }), h("span.muted", { role: "status" })];
  const show = (now, connected = true) => {
    const text = connected ? (now.stage ?? now.status) : "The connection is lost, but the training goes on. Reconnecting…";
    bar.value = now.progress;
    if (stage.textContent !== text) fill(stage, text);
  };
  show(job);
  const cancel = action("button", "Cancel", () => send("POST", path`jobs/${job.id}/cancel`).finally(checkJobs));
  return { element: h("div.row", bar, stage, cancel), show };
}

/** Live progress. `ended` resolves to the job's last state, and `onConnection` hears of outages. */
export function jobProgress(job, signal, onConnection) {
  const { element, show } = progress(job);
  const report = (now, connected) => {
    show(now, connected);
    onConnection?.(connected);
  };
  element.prepend(h("strong.name", job.name));
  checkJobs();
  return { element, ended: follow(job, report, signal).finally(checkJobs) };
}

/** What became of a job that has ended. */
export function jobOutcome({ status, error, model, promotion }) {
  if (status === "cancelled") return h("p.muted", "The training was cancelled.");
  if (error) return failure(asError(error));
  return model ? arrival(model, promotion) : h("p.muted", "The version that it made has been deleted.");
}

/** `show` redraws only the jobs whose status has changed, so the keyboard keeps its place. */
export function jobList() {
  const element = h("ul.jobs");
  let entries = new Map();
  const show = (jobs) => {
    const kept = ({ id, status }) => entries.get(id)?.status === status && entries.get(id);
    entries = new Map(jobs.map((job) => [job.id, kept(job) || entry(job)]));
    const items = [...entries.values()].map(({ item }) => item);
    for (const item of [...element.children]) if (!items.includes(item)) item.remove();
    items.forEach((item, at) => element.children[at] === item || element.insertBefore(item, element.children[at] ?? null));
    for (const job of jobs) entries.get(job.id).bar?.show(job);
  };
  return { element, show };
}

function entry(job) {
  const bar = isUnfinished(job) ? progress(job) : null;
  const seconds = job.started_at && job.finished_at && (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
  const took = seconds && (seconds < 90 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`);
  const facts = h("small", [when(job.created_at), took].filter(Boolean).join(" · "));
  const title = h("div.row", h("strong.name", job.name), h(BADGES[job.status] ?? "span.badge", job.status), facts);
  return { status: job.status, bar, item: h("li", title, bar?.element ?? jobOutcome(job)) };
}

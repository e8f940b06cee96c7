import { get, path } from "../api.js";
import { fill, h } from "../dom.js";
import { jobList } from "../parts/job.js";
import { onJobs } from "../parts/job_watch.js";
import { action, card, failure, heading, select } from "../widgets.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const AT_A_TIME = 20;

export async function jobsPage(signal) {
  const [list, end] = [jobList(), h("div.stack")];
  let [jobs, latest] = [new Map()];
  const show = () => {
    const wanted = [...jobs.values()].filter(({ status }) => !filter.value || status === filter.value);
    list.show(wanted.sort((a, b) => new Date(b.created_at) - new Date(a.created_at)));
    list.element.hidden = !(none.hidden = wanted.length > 0);
  };
  const load = async (cursor) => {
    const turn = (latest = Symbol());
    const query = [`limit=${AT_A_TIME}`, filter.value && `status=${filter.value}`, cursor && path`cursor=${cursor}`];
    const { items, next } = await get(`jobs?${query.filter(Boolean).join("&")}`, signal);
    if (turn !== latest) return;
    for (const job of items) jobs.set(job.id, job);
    show();
    fill(end, next && h("div", action("button", "Show more", () => load(next))));
  };
  const onchange = () => {
    jobs = new Map();
    load().catch((error) => fill(end, failure(error)));
  };
  const filter = select([["", "all jobs"], ...STATUSES], "", { ariaLabel: "Status", onchange });
  const none = h("p.muted", "There are no such jobs. ", h("a", { href: "#/train" }, "Train a model"), " to start one.");
  onJobs(signal, (unfinished, ended) => {
    for (const job of [...unfinished, ...ended]) jobs.set(job.id, job);
    show();
  });
  await load();
  return [heading("Jobs", "Each training, newest first. It goes on when you leave its page.", filter), card(null, list.element, none, end)];
}

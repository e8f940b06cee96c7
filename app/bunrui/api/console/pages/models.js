import { get, may, path } from "../api.js";
import { fill, h } from "../dom.js";
import { when } from "../format.js";
import { jobProgress } from "../parts/job.js";
import { action, badges, card, clipped, failure, heading, refresh, table } from "../widgets.js";

export async function modelsPage(signal) {
  const [page, jobs] = await Promise.all([get("models?limit=100", signal), unfinishedJobs(signal)]);
  const train = may("train") && h("a.button.primary", { href: "#/train" }, "Train a model");
  const running = jobs.length > 0 && card("Training now", jobs.map((job, at) => watched(job, at, signal)));
  if (!page.items.length) {
    const text = "A model learns to label rows from a spreadsheet of examples.";
    return [running, h("section.card.empty", h("h1", "No models yet"), h("p.muted", text), train)];
  }
  return [heading("Models", null, train), running, listing(h("section.card"), page, signal)];
}

async function unfinishedJobs(signal) {
  const pages = may("train") ? ["running", "queued"].map((status) => get(path`jobs?status=${status}`, signal)) : [];
  return (await Promise.all(pages)).flatMap((page) => page.items.reverse());
}

/** A browser allows few connections to a server, so only the first jobs are followed. */
function watched(job, place, signal) {
  if (place >= 3) return h("p", h("strong", job.name), ` is ${job.status}.`);
  const { element, ended } = jobProgress(job, signal);
  const failed = (error) => fill(element, h("strong.name", job.name), failure(error));
  ended.then(({ error }) => (error ? failed(new Error(error.detail)) : refresh()), failed);
  return element;
}

function listing(element, { items, next }, signal) {
  const rows = items.map((model) => [
    h("a", { href: path`#/models/${model.name}` }, clipped(model.name)),
    model.serving_version ? h("a", { href: path`#/models/${model.name}/versions/${model.serving_version}` }, `Version ${model.serving_version}`) : "None",
    badges(Object.entries(model.aliases).map(([alias, version]) => `${alias}: ${version}`)),
    model.version_count,
    when(model.created_at),
  ]);
  const more = async () => {
    const page = await get(path`models?limit=100&cursor=${next}`, signal);
    listing(element, { ...page, items: [...items, ...page.items] }, signal);
  };
  return fill(element, table(["Model", "Serving", "Aliases", "#Versions", "Created"], rows), next && h("div", action("button", "Show more", more)));
}

import { get, may, path } from "../api.js";
import { fill, h } from "../dom.js";
import { when } from "../format.js";
import { jobList } from "../parts/job.js";
import { onJobs } from "../parts/job_watch.js";
import { action, badges, card, clipped, heading, table } from "../widgets.js";

export async function modelsPage(signal) {
  const [top, models, running] = [h("div.stack"), h("div.stack"), jobList()];
  const training = Object.assign(card("Training now", running.element), { hidden: true });
  const ways = may("train") && [h("a.button", { href: "#/import" }, "Import a model"), h("a.button.primary", { href: "#/train" }, "Train a model")];
  const load = async () => {
    const page = await get("models?limit=100", signal);
    const text = "A model learns to label rows from a spreadsheet of examples.";
    fill(top, page.items.length > 0 && heading("Models", null, ways));
    if (page.items.length) fill(models, listing(h("section.card"), page, signal));
    else fill(models, h("section.card.empty", h("h1", "No models yet"), h("p.muted", text), h("div.row", ways)));
  };
  // A job that ends here stays in view, with what became of it.
  const seen = new Map();
  onJobs(signal, async (unfinished, ended) => {
    for (const job of [...unfinished, ...ended]) seen.set(job.id, job);
    running.show([...seen.values()]);
    training.hidden = !seen.size;
    if (ended.some(({ model }) => model)) await load();
  });
  await load();
  return [top, training, models];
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

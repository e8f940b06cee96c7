import { ask, catalogue } from "../api.js";
import { fill, h } from "../dom.js";
import { columnChoices, correctedFields } from "../parts/columns.js";
import { costsForm } from "../parts/costs.js";
import { modelName } from "../parts/model_name.js";
import { methodForm } from "../parts/parameters.js";
import { promotionChoice } from "../parts/promotion.js";
import { readingOptions } from "../parts/reading_options.js";
import { splitChoice } from "../parts/split.js";
import { training } from "../parts/training.js";
import { card, dropZone, failure, fieldFor, heading, loading, select } from "../widgets.js";

const FORMATS = "CSV, Excel, ods, Parquet, SPSS, Stata, SAS, JSON Lines, ARFF, LIBSVM, FASTA or SDF, zipped or not";
const SCALES = [["", "default"], "standard", "minmax", "rank", "robust", "piecewise", "none"];

/** The page outlives a visit, so that it is found as it was left. */
let page;

export async function trainPage() {
  const methods = await catalogue();
  return (page ??= newPage(methods));
}

function newPage(methods) {
  const [reading, rest] = [h("div.stack"), h("div.stack")];
  let current;
  // A file of the same name is the same table, edited. Any other starts afresh.
  const take = (file) => {
    if (current?.filename !== file.name) {
      current?.end();
      current = draft(file, methods);
      fill(reading, current.reading);
      fill(rest, current.rest);
    }
    current.read(file);
  };
  return [
    heading("Train a model", "From a table with one row for each example, and a column of labels."),
    card("1. The file", dropZone("Drop a file here", FORMATS, take), reading),
    rest,
  ];
}

/** All that is chosen for one table. */
function draft(file, methods) {
  const life = new AbortController();
  const corrections = { target: null, types: new Map() };
  const [options, settings] = [readingOptions({ labelled: true }), modelSettings(file, methods)];
  const [status, columns] = [h("div.stack", { ariaLive: "polite" }), h("section.card", { hidden: true })];
  let [names, latest, previewed] = [[]];
  const byColumn = () => ({ ...correctedFields(corrections, names), ...settings.split.columns(names) });

  /** Other options can give other columns, and so change which corrections apply. */
  async function summarise(signal) {
    for (let retried = false; ; ) {
      const sent = byColumn();
      try {
        const summary = await ask("POST", "datasets/preview", { form: { file, ...options.read(), ...sent }, signal });
        names = summary.columns.map(({ name }) => name);
        if (retried || JSON.stringify(byColumn()) === JSON.stringify(sent)) return summary;
        retried = true;
      } catch (error) {
        if (error.code !== "unknown_column" || !names.length || retried) throw error;
        names = [];
      }
    }
  }

  async function preview() {
    latest?.abort();
    const signal = AbortSignal.any([life.signal, (latest = new AbortController()).signal]);
    train.forget();
    columns.ariaBusy = "true";
    if (columns.hidden || status.hasChildNodes()) fill(status, loading("Reading the file…"));
    try {
      const summary = await summarise(signal);
      const focused = columns.contains(document.activeElement) && document.activeElement.dataset.control;
      const scrolled = columns.querySelector(".scroll")?.scrollTop ?? 0;
      columns.hidden = form.hidden = false;
      fill(status);
      fill(columns, columnChoices(summary, corrections));
      columns.querySelector(".scroll")?.scrollTo(0, scrolled);
      [...columns.querySelectorAll("select")].find((menu) => menu.dataset.control === focused)?.focus();
      settings.show(summary);
    } catch (error) {
      if (signal.aborted) return;
      fill(status, failure(error));
      options.element.open = true;
      status.scrollIntoView({ block: "nearest" });
    }
    columns.ariaBusy = "false";
  }

  const train = training(async () => {
    await previewed;
    return { file, ...options.read(), ...byColumn(), ...settings.read() };
  }, life.signal);
  const onsubmit = (event) => {
    event.preventDefault();
    train.start();
  };
  const form = h("form.card", { onsubmit, oninput: train.forget, hidden: true }, h("h2", "3. The model"), settings.element, train.element);
  const changed = () => void (previewed = preview());
  options.element.onchange = columns.onchange = settings.split.element.onchange = changed;
  const read = (edited) => changed((file = edited));
  return { filename: file.name, reading: [status, options.element], rest: [columns, form], read, end: () => life.abort() };
}

function modelSettings(file, { algorithms, kernels }) {
  const [name, split, costs, promotion] = [modelName(), splitChoice(), costsForm(), promotionChoice({ compares: true })];
  const method = methodForm(algorithms.filter(({ kind, name }) => kind === "classifier" || name.endsWith("pca")), kernels, "auto");
  const [budget, scale] = [h("input", { type: "number", min: 1, value: 10, required: true }), select(SCALES, "")];
  const budgetField = fieldFor("budget", budget, "auto may finish sooner.");
  let labelled = false;
  const arrange = () => {
    const { algorithm } = method.read();
    budgetField.hidden = budget.disabled = algorithm !== "auto";
    costs.element.hidden = !labelled || algorithms.find((own) => own.name === algorithm).kind !== "classifier";
  };
  const show = (summary) => {
    labelled = summary.classes?.length > 1;
    split.show(summary);
    costs.show(summary.classes);
    arrange();
  };
  const read = () => ({
    name: name.read(),
    promote: promotion.read(),
    budget: budget.disabled ? null : budget.value,
    scale: scale.value,
    ...method.read(),
    ...split.read(),
    ...(!costs.element.hidden && costs.read()),
  });
  name.suggest(file);
  method.element.addEventListener("input", arrange);
  const element = [
    h("div.fields", name.element, promotion.element, split.element),
    h("div.fields", method.element, budgetField, fieldFor("scale", scale)),
    costs.element,
  ];
  return { element, split, show, read };
}

import { ask, catalogue, path } from "../api.js";
import { fill, h } from "../dom.js";
import { count, whole } from "../format.js";
import { jobProgress } from "../parts/job.js";
import { methodForm } from "../parts/parameters.js";
import { card, clipped, dropZone, failure, field, heading, loading, select, table, warnings } from "../widgets.js";

const TYPES = ["number", "category", "date", "text"];
const SHOWN_COLUMNS = 300;

export async function trainPage(signal) {
  const { algorithms, kernels } = await catalogue();
  const choices = { file: null, target: null, types: new Map() };
  const name = h("input", { required: true, maxLength: 100 });
  const reading = readingOptions();
  const [status, columns] = [h("div.stack", { ariaLive: "polite" }), h("section.card", { hidden: true })];
  const tableFields = () => {
    const entries = [...choices.types];
    const types = Object.fromEntries(entries.filter(([, type]) => type));
    return { file: choices.file, target: choices.target, types, ignore: entries.filter(([, type]) => !type).map(([own]) => own), ...reading.read() };
  };
  const form = trainingForm(algorithms, kernels, name, tableFields, signal);

  let latest;
  async function preview() {
    const turn = (latest = Symbol());
    fill(status, loading("Reading the file…"));
    try {
      const summary = await ask("POST", "datasets/preview", { form: tableFields(), signal });
      if (turn !== latest) return;
      const focused = document.activeElement.name;
      fill(status);
      fill(columns, columnChoices(summary, choices, preview));
      [...columns.querySelectorAll("select")].find((menu) => menu.name === focused)?.focus();
      columns.hidden = form.hidden = false;
    } catch (error) {
      if (turn !== latest) return;
      fill(status, failure(error));
      reading.element.open = true;
      status.scrollIntoView({ block: "nearest" });
    }
  }
  function startAgain(file) {
    if (file !== choices.file) name.value = file.name.replace(/\..*/, "").replace(/[\\/?#%]/g, " ").trim().slice(0, 100);
    Object.assign(choices, { file, target: null, types: new Map() });
    columns.hidden = form.hidden = true;
    reading.element.hidden = false;
    preview();
  }
  // Most reading options change which columns there are.
  reading.element.onchange = ({ target }) => (["missing_labels", "date_order", "decimal"].includes(target.name) ? preview() : startAgain(choices.file));
  const formats = "CSV, Excel, ods, Parquet, SPSS, Stata, SAS, JSON Lines, ARFF, LIBSVM, FASTA or SDF, zipped or not";
  return [
    heading("Train a model", "From a table with one row for each example, and a column of labels."),
    card("1. The file", dropZone("Drop a file here", formats, startAgain), status, reading.element),
    columns,
    form,
  ];
}

function readingOptions() {
  const detected = ["", "detect"];
  const controls = {
    sheet: ["Sheet", h("input", { placeholder: "detect" })],
    header: ["First row", select([detected, ["true", "names the columns"], ["false", "is data"]], "")],
    delimiter: ["Separator", select([detected, [",", "comma"], [";", "semicolon"], ["\t", "tab"], ["|", "bar"]], "")],
    decimal: ["Decimal mark", select([detected, [".", "point"], [",", "comma"]], "")],
    date_order: ["Dates", select([detected, ["dmy", "day first"], ["mdy", "month first"], ["ymd", "year first"]], "")],
    encoding: ["Encoding", h("input", { placeholder: "detect" })],
    missing_labels: ["Labels that mean unknown", h("input", { placeholder: "?" }), "missing_labels, with commas between."],
  };
  const fields = Object.entries(controls).map(([name, [label, control, help]]) => field(label, Object.assign(control, { name }), help));
  const read = () => {
    const values = Object.fromEntries(Object.entries(controls).map(([name, [, control]]) => [name, control.value]));
    return { ...values, missing_labels: values.missing_labels && values.missing_labels.split(",").map((label) => label.trim()) };
  };
  return { element: h("details", { hidden: true }, h("summary", "Reading options"), h("div.fields", fields)), read };
}

function columnChoices(summary, choices, changed) {
  const names = summary.columns.map(({ name }) => name);
  const hasOwnLabels = summary.classes && summary.target === null;
  const options = names.map((name, at) => [at, summary.likely_targets.includes(name) ? `${name} (likely)` : name]);
  const onchange = ({ target }) => {
    choices.target = names[target.value] ?? null;
    choices.types.delete(choices.target);
    changed();
  };
  const chosen = names.includes(summary.target) ? names.indexOf(summary.target) : "";
  const menu = select([["", hasOwnLabels ? "The file's own labels" : "Choose a column…"], ...options], chosen, { name: "target", onchange });
  const classes = summary.classes?.slice(0, 30).map(({ label, rows }) => h("span.badge", `${label}: ${whole(rows)}`));
  const rows = summary.columns.slice(0, SHOWN_COLUMNS).map((column, at) => [
    clipped(column.name),
    column.name === summary.target ? h("span.badge", "target") : typeMenu(column, at, summary, choices, changed),
    whole(column.missing),
    whole(column.distinct),
    clipped(summary.preview.slice(0, 5).map((row) => row[at] ?? "–").join(" · ")),
  ]);
  const { format, encoding, sheet } = summary.reading;
  return [
    h("h2", "2. The columns"),
    h("p.muted", `${count(summary.rows, "row")} and ${count(summary.column_count, "column")}, read as ${[format?.toUpperCase(), encoding?.toUpperCase().replaceAll("_", "-"), sheet].filter(Boolean).join(", ")}.`),
    h("div.fields", field("Target", menu, "The column to predict.")),
    classes && h("div.row", h("span.muted", count(summary.classes.length, "class", "classes")), classes),
    warnings(summary.warnings),
    rows.length > 0 && table(["Column", "Type", "#Missing", "#Distinct", "First values"], rows),
    summary.column_count > rows.length && h("small", `The first ${rows.length} columns are shown.`),
  ];
}

function typeMenu({ name, type }, at, { dropped }, choices, changed) {
  const left = dropped.find((column) => column.name === name);
  const onchange = ({ target }) => {
    choices.types.set(name, target.value);
    changed();
  };
  const menu = select([...TYPES, ["", "leave out"]], left ? "" : type, { name: `type-${at}`, ariaLabel: `Type of ${name}`, onchange });
  return [menu, left && !choices.types.has(name) && h("small", ` ${left.reason}`)];
}

function trainingForm(algorithms, kernels, name, tableFields, signal) {
  const method = methodForm(algorithms.filter(({ kind, name }) => kind === "classifier" || name.endsWith("pca")), kernels, "auto");
  const budget = h("input", { type: "number", min: 1, value: 10, required: true });
  const budgetField = field("Seconds to search", budget, "auto may finish sooner.");
  const scale = select([["", "default"], "standard", "minmax", "rank", "robust", "piecewise", "none"], "");
  const [start, outcome] = [h("button.primary", "Train"), h("div.stack", { ariaLive: "polite" })];
  const onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    fill(outcome, loading("Sending the file…"));
    try {
      const form = { name: name.value.trim(), ...tableFields(), ...method.read(), budget: budget.value, scale: scale.value, wait: 0 };
      const { element, ended } = jobProgress(await ask("POST", "train", { form, signal }), signal);
      fill(outcome, element);
      const { model, error } = await ended;
      if (error) throw new Error(error.detail);
      if (model) location.hash = path`#/models/${model.name}/versions/${model.version}`;
      else fill(outcome, h("p.notice", "The training was cancelled."));
    } catch (error) {
      fill(outcome, failure(error));
    }
    start.disabled = false;
  };
  return h(
    "form.card",
    { onsubmit, hidden: true, oninput: () => (budgetField.hidden = method.read().algorithm !== "auto") },
    h("h2", "3. The model"),
    h("div.fields", field("Name", name, "A name in use gains a version."), field("Scaling of numbers", scale), budgetField),
    method.element,
    h("div", start),
    outcome,
  );
}

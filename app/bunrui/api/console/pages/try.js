import { ask, get, path, send } from "../api.js";
import { fill, h, newId, save } from "../dom.js";
import { fixed, percent } from "../format.js";
import { snippets } from "../parts/snippets.js";
import { bars, card, clipped, dropZone, field, heading, lazily, stats, table, warnings } from "../widgets.js";

const MOST_FIELDS = 200;
const MOST_BARS = 10;
const MOST_LETTERS = 24;

export async function tryPage(signal, name, number) {
  const version = await get(path`models/${name}/versions/${number}`, signal);
  const classifies = version.classes.length > 0;
  const route = classifies ? "predict" : "transform";
  const common = { model: name, version: version.version };
  const inputs = rowInputs(version);
  const [answer, code] = [card("Answer", h("p.muted", "Fill in a row to see what the model makes of it.")), h("div.stack")];
  const request = () => ({ ...common, rows: [inputs.read()], ...(classifies && { include: ["probabilities", "explanations"] }) });
  const showCode = () => {
    try {
      fill(code, snippets(route, request()));
    } catch (error) {
      fill(code, h("p.muted", error.message));
    }
  };
  const onsubmit = (event) => {
    event.preventDefault();
    lazily(answer, async () => {
      const result = await ask("POST", route, { json: request(), signal });
      return [h("h2", "Answer"), classifies ? prediction(result) : projection(result), warnings(result.warnings)];
    });
  };
  showCode();
  answer.ariaLive = "polite";
  const button = h("div", h("button.primary", classifies ? "Predict" : "Project"));
  return [
    heading(["Try ", h("a", { href: path`#/models/${name}/versions/${number}` }, `${name} version ${number}`)]),
    h("div.pair", h("form.card", { onsubmit, oninput: showCode }, h("h2", "One row"), inputs.element, button), answer),
    fileCard(route, { ...common, keep: ["*"], include: classifies ? ["probabilities"] : null }, signal),
    card("The same call in code", code),
  ];
}

function rowInputs({ input, columns, features }) {
  if (!["vector", "presence", "gram"].includes(input) || columns.length > MOST_FIELDS) return jsonInput(input, columns);
  const controls = columns.map(({ name, type, unit }) => {
    const levels = (features ?? []).filter((feature) => type === "category" && feature.startsWith(`${name}=`));
    const list = h("datalist", { id: newId() }, levels.map((level) => h("option", { value: level.slice(name.length + 1) })));
    const own = { number: { type: "number", step: "any" }, date: { placeholder: "2026-01-31" }, category: { list: list.id } };
    const control = h("input", unit ? { placeholder: unit === "seconds" ? "06:30:00" : `12 ${unit}` } : { placeholder: type, ...own[type] });
    const read = () => [name, control.value === "" ? null : control.type === "number" ? control.valueAsNumber : control.value];
    return { element: field(name, control, null, list), read };
  });
  return { element: h("div.fields", controls.map(({ element }) => element)), read: () => Object.fromEntries(controls.map(({ read }) => read())) };
}

function jsonInput(input, columns) {
  const box = h("textarea", { rows: 6, required: true, spellcheck: false });
  const isText = ["sequence", "tree", "node"].includes(input);
  const help = input === "graph" ? 'As JSON, such as {"nodes": ["C", "O"], "edges": [[0, 1]]}.' : !isText && `A JSON list of ${columns.length} cells.`;
  const read = () => {
    if (isText && !box.value.trim().startsWith("{")) return box.value.trim();
    try {
      return JSON.parse(box.value);
    } catch {
      throw new Error("The row is not valid JSON yet.");
    }
  };
  return { element: field(`The ${input}`, box, help), read };
}

function brief(cell) {
  const letters = [...String(cell ?? "missing")];
  return letters.length > MOST_LETTERS ? `${letters.slice(0, MOST_LETTERS).join("")}…` : letters.join("");
}

function prediction({ labels: [label], classes, probabilities: [shares], explanations: [why] }) {
  const ranked = classes.map((own, at) => [own, shares[at]]).sort((a, b) => b[1] - a[1]);
  const signed = (value) => (value > 0 ? "+" : "") + fixed(value);
  const rows = (why.neighbours ?? why.support_vectors)?.slice(0, MOST_BARS);
  const listed = why.contributions?.slice(0, MOST_BARS);
  const others = why.contributions?.slice(MOST_BARS).reduce((sum, { value }) => sum + value, why.rest - why.baseline);
  const remainder = [...(why.contributions?.length > MOST_BARS ? [["Other columns", others]] : []), ["The usual row", why.baseline]];
  return [
    stats([["Label", String(label)], ["Probability", percent(shares[classes.indexOf(label)])]]),
    bars(ranked.slice(0, MOST_BARS), percent, 1),
    classes.length > MOST_BARS && h("small", `The likeliest ${MOST_BARS} of ${classes.length} classes.`),
    h("h3", `Why ${label}, and not ${why.against}`),
    listed && bars([...listed.map(({ column, cell, value }) => [`${column}: ${brief(cell)}`, value]), ...remainder], signed),
    listed && h("small", `Plus is for the label, and minus against it. They add up to the margin, ${fixed(why.margin)}.`),
    listed?.filter(({ words }) => words?.length).map(({ column, words }) => [
      h("h3", `Words in ${column}`),
      bars(words.map(({ word, value }) => [word, value]), signed),
    ]),
    rows && table(
      [why.neighbours ? "Nearest training row" : "Support vector", "Label", why.neighbours ? "#Distance" : "#Pull"],
      rows.map((row) => [`Row ${row.row + 1}`, clipped(String(row.label)), why.neighbours ? fixed(row.distance) : signed(row.value)]),
    ),
  ];
}

const projection = ({ vectors: [vector] }) => bars(vector.map((value, at) => [`Component ${at + 1}`, value]), fixed);

function fileCard(route, fields, signal) {
  const outcome = h("div.stack", { ariaLive: "polite" });
  const score = (file) => async () => {
    const response = await send("POST", route, { form: { ...fields, file }, accept: "text/csv", signal });
    const filename = `${file.name.replace(/\.[^.]*$/, "")}-scored.csv`;
    save(await response.blob(), filename);
    return [h("p.notice", `Downloaded ${filename}.`), warnings(JSON.parse(response.headers.get("Bunrui-Warnings")))];
  };
  const note = "You get its rows back as CSV, with the answers beside them.";
  return card("A whole file", dropZone("Drop a file to score", note, (file) => lazily(outcome, score(file), "Scoring…")), outcome);
}

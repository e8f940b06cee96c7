import { ask, get, path } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { fixed, percent } from "../format.js";
import { fileScoring } from "../parts/file_scoring.js";
import { snippets } from "../parts/snippets.js";
import { bars, card, clipped, field, heading, lazily, stats, table, warnings } from "../widgets.js";

const MOST_FIELDS = 200;
const MOST_BARS = 10;
const MOST_LETTERS = 24;

export async function tryPage(signal, name, number) {
  const version = await get(path`models/${name}/versions/${number}`, signal);
  const classifies = version.classes.length > 0;
  const route = classifies ? "predict" : "transform";
  const common = { model: name, version: version.version };
  const inputs = rowInputs(version);
  const [answer, code] = [h("div.stack", h("p.muted", "Fill in a row to see what the model makes of it.")), h("div.stack")];
  const verb = classifies ? "Predict" : "Project";
  const stale = h("p.notice.warning", { hidden: true }, `The row has changed since this answer. Press ${verb} again.`);
  const answerCard = h("section.card.answer", { ariaLive: "polite" }, h("h2", "Answer"), stale, answer);
  let asked;
  const typed = () => JSON.stringify([...form.elements].map(({ value }) => value));
  const markStale = () => answer.classList.toggle("stale", !(stale.hidden = asked === undefined || asked === typed()));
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
      asked = typed();
      markStale();
      try {
        const result = await ask("POST", route, { json: request(), signal });
        return [classifies ? prediction(result) : projection(result), warnings(result.warnings)];
      } finally {
        setTimeout(() => bringIntoView(answerCard));
      }
    });
  };
  const oninput = () => {
    showCode();
    markStale();
  };
  const form = h("form.card", { onsubmit, oninput }, h("h2", "One row"), inputs.element, h("div", h("button.primary", verb)));
  showCode();
  return [
    heading(["Try ", h("a", { href: path`#/models/${name}/versions/${number}` }, `${name} version ${number}`)]),
    h("div.pair", form, answerCard),
    fileScoring(route, common, signal),
    card("The same call in code", code),
  ];
}

/** Its top matters most, and `scrollIntoView` alone would settle for its bottom. */
function bringIntoView(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) element.scrollIntoView({ block: "start" });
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

/** What gave the label, where that is more than being the likeliest. */
function rule({ labels: [label], classes, probabilities: [shares], positive, threshold, decision_weights }) {
  if (threshold != null) {
    const share = percent(shares[classes.indexOf(positive)]);
    return `The threshold gave this label: a row is “${positive}” from a probability of ${percent(threshold)} up, and this one has ${share}.`;
  }
  const likeliest = classes[shares.indexOf(Math.max(...shares))];
  if (shares[classes.indexOf(label)] === Math.max(...shares)) return null;
  return `“${likeliest}” is likelier, but ${decision_weights ? "this model favours rare classes" : `“${label}” is expected to cost least`}.`;
}

function prediction(result) {
  const { labels: [label], classes, probabilities: [shares], explanations: [why] } = result;
  const ranked = classes.map((own, at) => [own, shares[at]]).sort((a, b) => b[1] - a[1]);
  const signed = (value) => (value > 0 ? "+" : "") + fixed(value);
  const rows = (why.neighbours ?? why.support_vectors)?.slice(0, MOST_BARS);
  const listed = why.contributions?.slice(0, MOST_BARS).sort((a, b) => b.value - a.value);
  const others = why.contributions?.slice(MOST_BARS).reduce((sum, { value }) => sum + value, why.rest - why.baseline);
  const remainder = [...(why.contributions?.length > MOST_BARS ? [["Other columns", others]] : []), ["The usual row", why.baseline]];
  return [
    stats([["Label", String(label)], ["Probability", percent(shares[classes.indexOf(label)])]]),
    rule(result) && h("p", rule(result)),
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

// What each mistake costs, and for two classes where to cut between them.

import { fill, h } from "../dom.js";
import { field, fieldFor, select } from "../widgets.js";
import { LABELS } from "../wording.js";

/** With more classes than this, the user picks the mistakes that matter. */
const MOST_LISTED = 4;
const ABOUT = "In any unit, such as money. A blank costs 1. The model then gives the label that is expected to cost least.";

/** `show` takes a summary's classes. What was typed for a mistake comes back with its classes. */
export function costsForm() {
  const [mistakes, picker, cut] = [h("div.fields"), h("div.stack"), h("div.stack")];
  const summary = h("summary", { "data-control": "costs" }, LABELS.costs);
  const element = h("details", summary, h("div.stack", h("p.muted", ABOUT), mistakes, picker, cut));
  const threshold = h("input", { type: "number", min: 0, max: 100, step: "any", placeholder: "default" });
  const entries = new Map();
  let [labels, positive] = [[]];

  const entryFor = (truth, given) => {
    const key = JSON.stringify([truth, given]);
    if (!entries.has(key)) {
      const input = h("input", { type: "number", min: 0, step: "any", placeholder: 1 });
      entries.set(key, { truth, given, input, element: field(`“${truth}” taken for “${given}”`, input) });
    }
    return entries.get(key);
  };
  const current = () => [...entries.values()].filter(({ truth, given }) => labels.includes(truth) && labels.includes(given));
  const list = () => fill(mistakes, current().map((entry) => entry.element));

  function show(classes) {
    const next = (classes ?? []).map(({ label }) => String(label));
    if (JSON.stringify(next) === JSON.stringify(labels)) return;
    labels = next;
    const few = labels.length <= MOST_LISTED;
    if (few) for (const truth of labels) for (const given of labels) if (truth !== given) entryFor(truth, given);
    list();
    fill(picker, !few && mistakePicker(labels, (truth, given) => {
      const { input } = entryFor(truth, given);
      list();
      input.focus();
    }));
    positive = select([["", "the rarer"], ...labels], "");
    threshold.value = "";
    const help = "In %. The class of interest is the label from this probability up, whatever the costs.";
    fill(cut, labels.length === 2 && h("div.fields", fieldFor("positive", positive), fieldFor("threshold", threshold, help)));
  }

  function read() {
    const byTruth = Map.groupBy(current().filter(({ input }) => input.value !== ""), ({ truth }) => truth);
    const costs = [...byTruth].map(([truth, own]) => [truth, Object.fromEntries(own.map(({ given, input }) => [given, input.valueAsNumber]))]);
    return { costs: costs.length ? Object.fromEntries(costs) : null, positive: positive?.value, threshold: threshold.value && threshold.value / 100 };
  }
  // A browser cannot point at a wrong value while it is folded away.
  element.addEventListener("invalid", () => (element.open = true), true);
  return { element, show, read };
}

function mistakePicker(labels, add) {
  const onchange = () => (button.disabled = truth.value === given.value);
  const [truth, given] = labels.slice(0, 2).map((first) => select(labels, first, { onchange }));
  const button = h("button", { type: "button", onclick: () => add(truth.value, given.value) }, "Add this mistake");
  return [h("div.fields", field("A row that is", truth), field("Taken for", given)), h("div", button)];
}

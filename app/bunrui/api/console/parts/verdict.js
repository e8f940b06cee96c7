// A version's figures as sentences, and whether anything should stop its release.

import { may } from "../api.js";
import { h } from "../dom.js";
import { amount, count, listed, percent, quoted, range, sum, whole } from "../format.js";
import { warnings } from "../widgets.js";
import { obstacles } from "./obstacles.js";
import { retraining } from "./retraining.js";

export const verdictCard = (tone, title, ...body) => h(`section.card.verdict.${tone}`, { ariaLabel: "Verdict" }, h("h2", title), body);

/** `live` is its performance on outcomes, and `damage` the error that its file gave. */
export function verdict(version, { live, damage }, signal) {
  const stops = [...obstacles(version), ...[damage?.message, live?.fallen && live.verdict].filter(Boolean).map((text) => ({ text }))];
  const others = version.warnings.filter((text) => !stops.some(({ warning }) => warning === text));
  const [tone, title] = stops.length ? ["stop", "Look into this before you rely on it"] : standing(version);
  const inUse = live?.outcomes > 0 && !live.fallen && ["In use", live.verdict];
  const facts = version.metrics && [["How often it is right", rightness(version)], ["How that was tested", testing(version)], ["What it misses", misses(version)], inUse];
  return verdictCard(
    tone,
    title,
    stops.map((stop) => h("div.notice.error.stack", h("p", stop.text), withoutLeaks(version, stop.leaks, signal))),
    facts ? h("dl.facts", facts.filter(Boolean).map(([name, text]) => h("div", h("dt", name), h("dd", text)))) : untested(version, signal),
    warnings(others),
    !may("train") && h("small", "This key may not see the training's warnings."),
  );
}

function standing({ metrics, classes }) {
  if (!classes.length) return ["neutral", "A projection: it gives each row coordinates, and no label"];
  if (!metrics) return ["caution", "Not tested, so how often it is right is unknown"];
  if (metrics.cost !== null) return metrics.cost < metrics.baseline_cost ? ["good", "Its mistakes cost less than guessing"] : ["stop", "No cheaper than guessing"];
  if (metrics.accuracy_interval[0] > metrics.baseline_accuracy) return ["good", "Clearly better than guessing"];
  // The training would have warned, had it not found the rare classes better than chance does.
  return may("train") ? ["good", "It gives up some accuracy to find the rarer rows"] : ["caution", "Not clearly more accurate than guessing"];
}

function rightness({ metrics, classes }) {
  const sizes = metrics.confusion.map(sum);
  const commonest = classes[sizes.indexOf(Math.max(...sizes))];
  return [
    ["It is right for ", h("strong", percent(metrics.accuracy)), ` of rows (likely ${range(metrics.accuracy_interval)}). `],
    `Always guessing ${quoted(commonest)}, the commonest class, is right for ${percent(metrics.baseline_accuracy)}.`,
    metrics.cost !== null && [" Its mistakes cost ", h("strong", amount(metrics.cost)), ` a row, against ${amount(metrics.baseline_cost)} for always giving the cheapest answer.`],
  ];
}

function testing({ metrics: { rows, split } }) {
  const ofGroups = split?.groups && `each from a ${quoted(split.groups)} that it had never met`;
  const later = `later${split?.order_by.length ? `, by ${listed(split.order_by.map(quoted))},` : " in the file"} than those it learnt from`;
  const how = { groups: `${ofGroups}.`, time: `all ${later}.`, "groups and time": `${ofGroups}, and ${later}.` }[split?.kind];
  return [
    `On ${count(rows, "row")} that it had not seen, ${how ?? "drawn at random. The figures hold as long as new rows are like these."}`,
    how && split.shuffled_accuracy > split.split_accuracy && ` A random split would have flattered it: a quick model scored ${percent(split.shuffled_accuracy)} on that, and ${percent(split.split_accuracy)} on this.`,
  ];
}

function misses({ metrics: { per_class, confusion }, classes, positive }) {
  if (per_class.every(({ rows, recall }) => !rows || recall === 1)) return "It got every one of those rows right.";
  const weakest = per_class.filter(({ rows }) => rows).reduce((a, b) => (b.recall < a.recall ? b : a));
  const at = classes.indexOf(positive ?? weakest.label);
  const { label, rows, recall, precision } = per_class[at];
  const unweighted = sum(confusion[at]) === rows;
  const missed = [h("strong", percent(1 - recall)), ` of the ${quoted(label)} rows`, unweighted && ` (${whole(rows - confusion[at][at])} of ${whole(rows)})`];
  if (positive !== null) {
    const flags = confusion.some((row) => row[at]);
    return ["It misses ", missed, ". ", flags && `Of the rows that it calls ${quoted(label)}, ${percent(1 - precision)} are false alarms.`];
  }
  const wrong = confusion[at].map((size, other) => (other === at ? -1 : size));
  return ["At its weakest, it misses ", missed, `, most often taking them for ${quoted(classes[wrong.indexOf(Math.max(...wrong))])}.`];
}

function untested(version, signal) {
  if (!version.classes.length) return h("p", "So there is no right or wrong to measure. Its plot shows how the rows spread.");
  const way = may("train") ? " To test it, drop a labelled file under “Results by group”." : "";
  if (version.imported_from) return h("p", `It was imported without the rows that it learnt from.${way}`);
  const skipped = version.settings.validation === "none";
  return [h("p", `No rows were held out to score it on.${way}`), skipped && retraining(version, "Train again, with a test", () => ({ validation: "auto" }), signal)];
}

function withoutLeaks(version, leaks, signal) {
  // A method that was chosen for reading the leak may suit the other columns badly.
  const search = version.chosen_by === "auto" && { algorithm: "auto", budget: 10 };
  return leaks?.length > 0 && retraining(version, `Train again without ${listed(leaks.map(quoted), 3)}`, () => ({ ignore: leaks, ...search }), signal);
}

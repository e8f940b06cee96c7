// What each threshold would catch, flag and cost, from a version's held-out rows.

import { fill, h } from "../dom.js";
import { amount, percent, quoted, sameLabel, sum, whole } from "../format.js";
import { card, field, stats } from "../widgets.js";
import { retraining } from "./retraining.js";

const MOST_COST = 1e15;
const cutText = (threshold) => `${Number((100 * threshold).toPrecision(3))}%`;
const lowest = (values) => values.indexOf(Math.min(...values));

export function thresholdCard(version, signal) {
  const { positive, metrics, thresholds: { rows } } = version;
  const negative = version.classes.find((label) => label !== positive);
  const share = positiveShare(version);
  const own = lowest(rows.map(({ threshold }) => Math.abs(threshold - ownThreshold(version))));
  const slider = h("input", { type: "range", min: 0, max: rows.length - 1, step: 1, value: own });
  const price = (truth, label) => h("input", { type: "number", min: 0, max: MOST_COST, step: "any", required: true, value: storedCost(version, truth, label) });
  const [miss, alarm] = [price(positive, negative), price(negative, positive)];
  const [figures, chart, chosen] = [h("div.stack"), h("div.cuts", { ariaHidden: "true" }), h("output.cut")];

  const hasPrices = () => miss.validity.valid && alarm.validity.valid && miss.valueAsNumber + alarm.valueAsNumber > 0;
  const parts = ({ recall, share: flagged }) => ({ caught: share * recall, missed: share * (1 - recall), alarms: Math.max(flagged - share * recall, 0) });
  const costs = () => rows.map((row) => (hasPrices() ? miss.valueAsNumber * parts(row).missed + alarm.valueAsNumber * parts(row).alarms : row.cost));
  function moveTo(place) {
    slider.value = place;
    show();
  }
  function show() {
    const [at, all] = [slider.valueAsNumber, costs()];
    const [row, cheapest, most] = [rows[at], lowest(all), Math.max(...all) || 1];
    const some = (part) => whole(Math.round(part * metrics.rows));
    const { caught, missed, alarms } = parts(row);
    fill(chosen, cutText(row.threshold));
    slider.ariaValueText = `${cutText(row.threshold)}: catches ${percent(row.recall)}, flags ${percent(row.share)}, costs ${amount(all[at])} a row`;
    const column = (cost, place) => h("div", { onclick: () => moveTo(place), title: `${cutText(rows[place].threshold)}: ${amount(cost)}` }, h(place === at ? "div.chosen" : "div", { style: { height: `${(100 * cost) / most}%` } }));
    fill(chart, all.map(column));
    fill(
      figures,
      !hasPrices() && h("p.notice.warning", "Type both costs, from 0 up and not both 0. Until then, these are at the version's own."),
      stats([
        ["Caught", percent(row.recall), `${some(caught)} of ${some(share)} ${quoted(positive)} rows; ${some(missed)} missed`],
        ["Flagged", percent(row.share), `${some(row.share)} of ${whole(metrics.rows)} rows; ${some(alarms)} wrongly`],
        ["Right when it flags", percent(row.precision)],
        ["Cost a row", amount(all[at]), all[at] <= all[cheapest] ? "the cheapest here" : `${amount(all[cheapest])} at ${cutText(rows[cheapest].threshold)}`],
      ]),
    );
  }
  function asked() {
    if (!hasPrices()) throw new Error("Type the cost of a miss and of a false alarm first.");
    const priced = metrics.cost !== null || miss.valueAsNumber !== 1 || alarm.valueAsNumber !== 1;
    const matrix = { [positive]: { [negative]: miss.valueAsNumber }, [negative]: { [positive]: alarm.valueAsNumber } };
    return { threshold: rows[slider.valueAsNumber].threshold, costs: priced ? matrix : null };
  }
  slider.style.setProperty("--stops", rows.length);
  miss.oninput = alarm.oninput = slider.oninput = show;
  show();
  return card(
    "Where to draw the line",
    h("p.muted", `A row is flagged as ${quoted(positive)} when its probability reaches the threshold. A lower one catches more, and raises more false alarms.`),
    h("div.fields", field("Cost of a miss", miss, `${quoted(positive)} taken for ${quoted(negative)}`), field("Cost of a false alarm", alarm, `${quoted(negative)} taken for ${quoted(positive)}`)),
    h("div.dial", h("small", "Cost at each threshold"), chart, field("Threshold", slider, null, chosen)),
    figures,
    h(
      "div.row",
      h("button", { onclick: () => moveTo(lowest(costs())) }, "Find the cheapest"),
      h("button", { onclick: () => moveTo(own) }, `Back to its own (${cutText(ownThreshold(version))})`),
      retraining(version, "Make a version with this threshold", asked, signal),
    ),
  );
}

/** A weighted confusion matrix is rounded, and the table is not. */
function positiveShare({ thresholds, metrics, classes, positive }) {
  const row = thresholds.rows.find(({ recall }) => recall > 0);
  return row ? (row.share * row.precision) / row.recall : sum(metrics.confusion[classes.indexOf(positive)]) / sum(metrics.confusion.flat());
}

function ownThreshold({ threshold, decision_weights: weights, classes, positive }) {
  return threshold ?? (weights ? 1 - weights[classes.indexOf(positive)] / sum(weights) : 0.5);
}

/** Empty if the version has costs that this key may not see. */
function storedCost({ settings, metrics }, truth, label) {
  if (!settings.costs) return metrics.cost === null ? 1 : "";
  const under = (of, wanted) => Object.entries(of ?? {}).find(([key]) => sameLabel(key, wanted))?.[1];
  return under(under(settings.costs, truth), label) ?? 1;
}

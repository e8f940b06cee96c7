// A version's scores on a labelled file, for each value of one column.

import { ask, path } from "../api.js";
import { h } from "../dom.js";
import { amount, count, listed, percent, quoted, range, whole } from "../format.js";
import { card, clipped, table, warnings } from "../widgets.js";
import { labelledFile } from "./labelled_file.js";

export function groupsCard(version, signal) {
  const url = path`models/${version.name}/versions/${version.version}/evaluate`;
  const form = labelledFile(version, signal, {
    prompt: "Drop a labelled file",
    note: "Rows that it did not learn from, with their true labels.",
    column: { label: "Group by", control: "by", none: "No groups", fits: ({ distinct }) => distinct <= 1000 },
    verb: "Show results",
    submit: async (fields, by) => results(await ask("POST", url, { form: { ...fields, by }, signal }), version, by),
  });
  return card("Results by group", h("p.muted", "See whether it does as well for every region, product or kind of customer."), form);
}

function results({ metrics: all, by, seen_rows, warnings: notes }, { positive, classes }, column) {
  if (!all) return h("p.notice.warning", "It learnt from every labelled row of this file, so they cannot test it. Choose a file of other rows.");
  const groups = (by ?? []).map(({ value, metrics }) => ({ name: value ?? "(empty)", metrics, lags: metrics.accuracy_interval[1] < all.accuracy }));
  const lagging = groups.filter(({ lags }) => lags).map(({ name }) => quoted(name));
  const ofPositive = ({ per_class }) => per_class[classes.indexOf(positive)];
  const flagged = ({ confusion }) => confusion.some((row) => row[classes.indexOf(positive)]);
  const columns = [
    ["#Rows", ({ rows }) => whole(rows)],
    ["#Accuracy", ({ accuracy }) => percent(accuracy)],
    ["#Likely range", ({ accuracy_interval }) => range(accuracy_interval)],
    ["#Guessing", ({ baseline_accuracy }) => percent(baseline_accuracy)],
    positive !== null && ["#Caught", (of) => percent(ofPositive(of).rows ? ofPositive(of).recall : null)],
    positive !== null && ["#Right when it flags", (of) => percent(flagged(of) ? ofPositive(of).precision : null)],
    all.cost !== null && ["#Cost a row", ({ cost }) => amount(cost)],
  ].filter(Boolean);
  const line = (title, metrics) => [title, ...columns.map(([, of]) => of(metrics))];
  const named = ({ name, lags }) => h("div.row", clipped(name), lags && h("span.badge.warning", "worse"));
  return [
    h(
      lagging.length ? "p.notice.warning" : "p.notice",
      `It is right for ${percent(all.accuracy)} of ${count(all.rows, "new row")}.`,
      by && (lagging.length ? ` It does worse for ${listed(lagging)}, whose whole likely range is below that.` : " No group is clearly below that."),
      lagging.length > 0 && groups.length > 10 && " Among so many groups, one in 40 may look so by chance.",
      seen_rows > 0 && ` The ${count(seen_rows, "row")} that it learnt from did not count.`,
    ),
    warnings(notes.filter((text) => !text.startsWith("The version trained on"))),
    table([by ? clipped(column) : "", ...columns.map(([title]) => title)], [line(h("strong", "All new rows"), all), ...groups.map((group) => line(named(group), group.metrics))]),
  ];
}

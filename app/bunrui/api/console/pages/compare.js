import { get, may, path } from "../api.js";
import { h } from "../dom.js";
import { fixed, methodName, percent, settings, whole } from "../format.js";
import { plot } from "../parts/plots.js";
import { promoteButton } from "../parts/releases.js";
import { badges, card, heading, table, warnings } from "../widgets.js";

const FACTS = [
  ["Method", methodName],
  ["Parameters", ({ params }) => h("p.wrapped", settings(params))],
  ["Rows", ({ rows }) => whole(rows)],
  ["Columns", ({ columns }) => whole(columns.length)],
  ["Validation", ({ metrics }) => metrics?.method ?? "none"],
  ["Accuracy", ({ metrics }) => metrics ? `${percent(metrics.accuracy)} (${metrics.accuracy_interval.map(percent).join(" to ")})` : "–"],
  ["Balanced accuracy", ({ metrics }) => percent(metrics?.balanced_accuracy)],
  ["F1", ({ metrics }) => fixed(metrics?.f1)],
  ["ROC AUC", ({ metrics }) => fixed(metrics?.roc_auc)],
  ["Log loss", ({ metrics }) => fixed(metrics?.log_loss)],
  ["Warnings", (version) => version.warnings.length],
  ["", (version) => [badges(version.aliases), promoteButton(version)]],
];

export async function comparePage(signal, name, ...numbers) {
  const urls = numbers.map((number) => path`models/${name}/versions/${number}`);
  const versions = await Promise.all(urls.map((url) => get(url, signal)));
  const kinds = may("train") ? await Promise.all(urls.map((url) => get(`${url}/plots`, signal))) : [];
  const shared = kinds[0]?.items.filter((kind) => kinds[1].items.includes(kind)) ?? [];
  const links = urls.map((url, at) => h("a", { href: `#/${url}` }, `Version ${numbers[at]}`));
  const sameData = versions[0].data_sha256 === versions[1].data_sha256;
  const captioned = (version, kind) => h("div", h("p.muted", `Version ${version.version}`), plot(version, kind, signal));
  return [
    heading([h("a", { href: path`#/models/${name}` }, name), ` versions ${numbers.join(" and ")}`]),
    !sameData && warnings(["They trained on different data, so their scores are from different rows."]),
    card(null, table(["", ...links], FACTS.map(([fact, of]) => [fact, ...versions.map(of)]))),
    shared.map((kind) => h("div.pair", versions.map((version) => captioned(version, kind)))),
  ];
}

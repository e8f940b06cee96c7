import { get, may, path, send } from "../api.js";
import { h, save } from "../dom.js";
import { count, fixed, methodName, percent, settings, when, whole } from "../format.js";
import { plot } from "../parts/plots.js";
import { deleteButton, promoteButton } from "../parts/releases.js";
import { action, badges, card, clipped, heading, select, stats, table, warnings } from "../widgets.js";

const SUFFIXES = { bundle: "bunrui.zip", onnx: "onnx", libsvm: "libsvm.zip" };

export async function versionPage(signal, name, number) {
  const url = path`models/${name}/versions/${number}`;
  const [model, version, kinds] = await Promise.all([
    get(path`models/${name}`, signal),
    get(url, signal),
    // A version whose file is damaged must still have a page to delete it from.
    may("train") && get(`${url}/plots`, signal).catch((error) => ({ items: [], error })),
  ]);
  const origin = version.imported_from ? `imported from ${version.imported_from}` : `on ${count(version.rows, "row")}`;
  const afterDeleting = model.version_count > 1 ? path`#/models/${name}` : "#/";
  return [
    heading(
      [h("a", { href: path`#/models/${name}` }, name), ` version ${number} `, badges(version.aliases)],
      `${methodName(version)} ${origin}${version.chosen_by ? `, chosen by ${version.chosen_by}` : ""} · ${when(version.created_at)}`,
      h("a.button", { href: `#/${url}/try` }, "Try it"),
      promoteButton(version, "button.primary"),
      !version.aliases.length && deleteButton("Delete", `version ${number}`, url, afterDeleting),
    ),
    warnings([...version.warnings, ...(kinds.error ? [kinds.error.message] : [])]),
    version.metrics && card(null, headline(version)),
    kinds && h("div.pair.gallery", kinds.items.map((kind) => plot(version, kind, signal))),
    h("div.pair", version.metrics && classesCard(version.metrics), columnsCard(version)),
    version.fit?.leaderboard && leaderboardCard(version),
    version.params.members && membersCard(version.params.members),
    card("Settings", h("p", settings({ ...version.params, members: null, scale: version.scale, ...version.settings }))),
    may("train") && exportCard(version, url),
  ];
}

function headline({ metrics, positive }) {
  const ofClass = positive === null ? "mean of the classes" : `of ${positive}`;
  return stats([
    ["Accuracy", percent(metrics.accuracy), metrics.accuracy_interval.map(percent).join(" to ")],
    ["Baseline", percent(metrics.baseline_accuracy), "always the largest class"],
    ["Balanced accuracy", percent(metrics.balanced_accuracy), "mean recall"],
    ["F1", fixed(metrics.f1), ofClass],
    ["ROC AUC", fixed(metrics.roc_auc), ofClass],
    ["Held-out rows", whole(metrics.rows), metrics.method],
  ]);
}

function classesCard({ per_class }) {
  const rows = per_class.map((c) => [clipped(String(c.label)), whole(c.rows), percent(c.precision), percent(c.recall), fixed(c.f1)]);
  return card("Classes", table(["Class", "#Rows", "#Precision", "#Recall", "#F1"], rows));
}

function columnsCard({ columns, dropped, input }) {
  const rows = [
    ...columns.slice(0, 500).map(({ name, type }) => [clipped(name), type]),
    ...dropped.slice(0, 500).map(({ name, reason }) => [clipped(name), h("span.muted", `left out: ${reason}`)]),
  ];
  const title = columns.length > 500 ? `The first 500 of ${whole(columns.length)} columns` : "Columns";
  return card(title, rows.length ? table(["Column", "Type"], rows) : h("p", `Each row is one ${input}.`));
}

function membersCard(members) {
  const rows = members.map((member) => [methodName(member), fixed(member.weight), member.scale, settings(member.params)]);
  return card("Members", table(["Method", "#Weight", "Scale", "Parameters"], rows));
}

function leaderboardCard({ fit, metric }) {
  const rows = fit.leaderboard.map((entry) => [
    entry.algorithm,
    fixed(entry.score),
    entry.status === "chosen" ? badges(["chosen"]) : entry.error ? clipped(entry.error) : entry.status,
    entry.scale,
    settings(entry.params),
  ]);
  const score = fit.searched_by === "bound" ? "risk bound" : metric.replaceAll("_", " ");
  return card("Leaderboard", table(["Method", `#Score (${score})`, "Outcome", "Scale", "Parameters"], rows));
}

function exportCard({ name, version }, url) {
  const format = select([["bundle", "Bunrui bundle"], ["onnx", "ONNX"], ["libsvm", "LIBSVM"]], "bundle", { ariaLabel: "Format" });
  const download = async () => {
    const response = await send("GET", `${url}/export?format=${format.value}`);
    save(await response.blob(), `${name}-${version}.${SUFFIXES[format.value]}`);
  };
  return card("Export", h("div.row", format, action("button", "Download", download), h("small", "An export can hold training rows.")));
}

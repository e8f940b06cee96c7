import { get, may, path } from "../api.js";
import { h } from "../dom.js";
import { count, fixed, methodName, percent, quoted, range, settings, sum, when, whole } from "../format.js";
import { exportCard } from "../parts/export.js";
import { groupsCard } from "../parts/groups.js";
import { mistakesCard } from "../parts/mistakes.js";
import { plot } from "../parts/plots.js";
import { deleteVersionButton, promoteButton, releaseState, roles } from "../parts/releases.js";
import { setup } from "../parts/setup.js";
import { thresholdCard } from "../parts/threshold.js";
import { verdict } from "../parts/verdict.js";
import { badges, card, clipped, heading, stats, table } from "../widgets.js";
import { reworded } from "../wording.js";

export async function versionPage(signal, name, number) {
  const url = path`models/${name}/versions/${number}`;
  const [state, version] = await Promise.all([releaseState(name, signal), get(url, signal)]);
  const classifies = version.classes.length > 0;
  const [kinds, performance] = await Promise.all([
    // A version whose file is damaged must still have a page to delete it from.
    may("train") && get(`${url}/plots`, signal).catch((error) => ({ items: [], error })),
    may("outcomes") && classifies && get(path`models/${name}/performance?version=${number}&period=month`, signal).catch(() => false),
  ]);
  const usable = kinds && !kinds.error;
  const origin = version.imported_from ? `imported from ${version.imported_from}` : `on ${count(version.rows, "row")}`;
  const rival = state.serving_version === version.version ? state.versions.findLast((other) => other < version.version) : state.serving_version;
  return [
    heading(
      [h("a", { href: path`#/models/${name}` }, name), ` version ${number} `, badges(roles(state, version.version))],
      `${methodName(version)} ${origin}${version.chosen_by ? `, chosen by ${version.chosen_by}` : ""} · ${when(version.created_at)}`,
      h("a.button", { href: `#/${url}/try` }, "Try it"),
      rival && classifies && h("a.button", { href: path`#/models/${name}/compare/${rival}/${number}` }, `Compare with version ${rival}`),
      promoteButton(state, version, "button.primary"),
      deleteVersionButton(state, version),
    ),
    verdict(version, { live: performance.versions?.[0], damage: kinds.error }, signal),
    version.thresholds && thresholdCard(version, signal),
    version.metrics && h("div.pair", scoresCard(version), usable && mistakesCard(version, signal)),
    usable && classifies && groupsCard(version, signal),
    version.params.members && membersCard(version.params.members),
    usable && h("div.pair.gallery", kinds.items.map((kind) => plot(version, kind, signal))),
    version.fit?.leaderboard && leaderboardCard(version),
    h("div.pair", columnsCard(version), settingsCard(version)),
    usable && exportCard(version),
  ];
}

function scoresCard({ metrics, positive }) {
  const ofClass = positive === null ? "mean of the classes" : `of ${quoted(positive)}`;
  const rows = metrics.per_class.map((c) => [clipped(String(c.label)), whole(c.rows), percent(c.precision), percent(c.recall), fixed(c.f1)]);
  return card(
    "Scores",
    stats([
      ["Accuracy", percent(metrics.accuracy), range(metrics.accuracy_interval)],
      ["Balanced accuracy", percent(metrics.balanced_accuracy), "mean recall"],
      ["F1", fixed(metrics.f1), ofClass],
      ["ROC AUC", fixed(metrics.roc_auc), ofClass],
    ]),
    table(["Class", "#Rows", "#Precision", "#Recall", "#F1"], rows),
    h("small", "Precision is how often it is right when it gives a label. Recall is how much of a class it finds."),
  );
}

function columnsCard({ columns, dropped, input }) {
  const rows = [
    ...columns.slice(0, 500).map(({ name, type }) => [clipped(name), type]),
    ...dropped.slice(0, 500).map(({ name, reason }) => [clipped(name), h("p.muted.wrapped", `left out: ${reworded(reason)}`)]),
  ];
  const title = columns.length > 500 ? `The first 500 of ${whole(columns.length)} columns` : "Columns";
  return card(title, rows.length ? table(["Column", "Type"], rows) : h("p", `Each row is one ${input}.`));
}

function settingsCard(version) {
  const rows = setup(version).filter(([name, text]) => text !== null && !name.startsWith("Member "));
  return card("Settings", h("div.even", table(["Setting", "Value"], rows.map(([name, text]) => [name, h("p.wrapped", text)]))));
}

function membersCard(members) {
  const total = sum(members.map(({ weight }) => weight));
  const rows = members.map((member) => [methodName(member), fixed(member.weight), percent(member.weight / total), member.scale, h("p.wrapped", settings(member.params))]);
  return card("Members of the blend", h("p.muted", "Its scores are the sum of theirs, each times its weight."), table(["Method", "#Weight", "#Share", "Scaling", "Parameters"], rows));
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
  return card("Leaderboard", table(["Method", `#Score (${score})`, "Outcome", "Scaling", "Parameters"], rows));
}

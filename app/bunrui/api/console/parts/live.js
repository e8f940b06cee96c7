// How a model does on what really happened, and the way to tell it that.

import { ask, get, path } from "../api.js";
import { h } from "../dom.js";
import { METRICS, count, listed, percent, quoted, whole } from "../format.js";
import { card, field, lazily, select, stats, table, warnings } from "../widgets.js";
import { labelledFile } from "./labelled_file.js";
import { picture } from "./plots.js";

const PERIODS = [["period=week", "All time"], ["days=7", "7 days"], ["days=30", "30 days"], ["days=365&period=month", "12 months"]];

/** The cards of live performance and of outcomes. `version` is the one whose classes to expect. */
export function liveCards(version, signal) {
  const url = path`models/${version.name}/performance`;
  const body = h("div.stack");
  const load = async () => report(await get(`${url}?${periods.value}`, signal), () => picture(`${url}/plot?${periods.value}`, "live performance", signal));
  const periods = select(PERIODS, PERIODS[0][0], { onchange: () => lazily(body, load) });
  const form = labelledFile(version, signal, {
    prompt: "Drop a file of outcomes",
    note: "One row for each id that was scored, with its true label. Sending an id again corrects it.",
    column: { label: "Column of ids", control: "id_column", guess: (others) => others.find(({ name }) => /(^|[^a-z])id$/i.test(name)) ?? others.reduce((a, b) => (b.distinct > a.distinct ? b : a), others[0]) },
    verb: "Record outcomes",
    submit: async (fields, id_column) => {
      const answer = await ask("POST", path`models/${version.name}/outcomes`, { form: { ...fields, id_column }, signal });
      lazily(body, load);
      return receipt(answer);
    },
  });
  return [card("Live performance", field("Answers from", periods), lazily(body, load)), card("What really happened", form)];
}

function receipt({ matched, corrected, unmatched, unmatched_ids: ids, warnings: notes }) {
  const strangers = `${count(unmatched, "id")} matched no kept answer, and ${unmatched > 1 ? "were" : "was"} left out: ${listed(ids.slice(0, 5).map(quoted))}${unmatched > 5 ? " among them" : ""}.`;
  return [
    matched > 0 && h("p.notice", `Recorded ${count(matched, "outcome")}${corrected ? `, ${whole(corrected)} of them in place of another` : ""}.`),
    unmatched > 0 && h("p.notice.warning", strangers, !matched && " Check “Column of ids”, and that these rows were scored with their ids."),
    warnings(notes),
  ];
}

function report({ model, serving_version, versions }, drawing) {
  const own = versions.find(({ version }) => version === serving_version) ?? versions[0];
  if (!versions.some(({ answers }) => answers)) {
    const scoring = own && h("div", h("a.button", { href: path`#/models/${model}/versions/${own.version}/try` }, "Score a file with ids"));
    return [h("p.muted", "No answer was kept in this time. Score rows with their ids, and later drop their true labels under “What really happened”."), scoring];
  }
  const figure = (key) => own.metrics?.[key] != null && [`Live ${METRICS[key][0].toLowerCase()}`, METRICS[key][1](own.metrics[key]), own.promised && `${METRICS[key][1](own.promised[key])} in validation`];
  const lines = versions.map((of) => [`Version ${of.version}`, of.fallen ? h("span.badge.warning", "fallen") : "", whole(of.outcomes), percent(of.metrics?.accuracy), percent(of.promised?.accuracy)]);
  const trials = own.trials.filter((trial) => trial.metrics && trial.against_metrics);
  return [
    h(own.fallen ? "p.notice.error" : "p.notice", `Version ${own.version}: ${own.verdict}`),
    stats([figure("accuracy"), figure("cost"), ["Outcomes", whole(own.outcomes), `of ${count(own.answers, "kept answer")}`]].filter(Boolean)),
    warnings(own.warnings),
    trials.map(({ against, metrics, against_metrics }) => h("p", `In its trial with version ${against}, it was right for ${percent(metrics.accuracy)} of ${count(metrics.rows, "row")}, and version ${against} for ${percent(against_metrics.accuracy)}.`)),
    versions.length > 1 && table(["Version", "", "#Outcomes", "#Live accuracy", "#In validation"], lines),
    own.periods.filter(({ outcomes }) => outcomes).length > 1 && drawing(),
  ];
}

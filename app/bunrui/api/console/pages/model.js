import { get, may, path } from "../api.js";
import { h } from "../dom.js";
import { count, methodName, percent, when, whole } from "../format.js";
import { driftAndTraffic } from "../parts/drift.js";
import { liveCards } from "../parts/live.js";
import { obstacles } from "../parts/obstacles.js";
import { deleteModelButton, endTrialButton, promoteButton, releaseState, removeAliasButton, roles, rollbackButton, trialName } from "../parts/releases.js";
import { badges, card, heading, lazily, table } from "../widgets.js";

const MOVES = {
  set: "Set",
  promote: "Promoted on arrival",
  rollback: "Rolled back",
  delete: "Alias removed",
  newest: "Served on arrival",
  delete_version: "Version deleted",
};

export async function modelPage(signal, name) {
  const [state, page] = await Promise.all([releaseState(name, signal), get(path`models/${name}/versions?limit=200`, signal)]);
  const serving = state.serving_version && (await get(path`models/${name}/versions/${state.serving_version}`, signal));
  const why = state.aliases.has("production") ? "is in production" : "answers requests, because none is promoted";
  const status = serving ? `Version ${serving.version} ${why}.` : "None answers requests until you promote it.";
  const typical = serving ?? page.items[0];
  const [live, outcomes] = may("outcomes") && typical.classes.length ? liveCards(typical, signal) : [];
  const drift = may("train") && serving?.classes.length > 0 && !serving.imported_from && card("Traffic and drift", driftAndTraffic(name, signal));
  return [
    heading(
      name,
      `${count(state.versions.length, "version")}. ${status}`,
      serving && h("a.button.primary", { href: path`#/models/${name}/versions/${serving.version}/try` }, "Try it"),
      deleteModelButton(state, typical),
    ),
    versionsCard(state, page),
    card("Releases", lazily(h("div.stack"), () => releases(state, signal))),
    (live || drift) && h("div.pair", live && h("div.stack", live, outcomes), drift),
  ];
}

function versionsCard(state, { items, next }) {
  const { name } = state;
  const chosen = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const onchange = () => (compare.disabled = chosen().length !== 2);
  const boxes = items.map(({ version }) => h("input", { type: "checkbox", value: version, ariaLabel: `Compare version ${version}`, onchange }));
  const onclick = () => (location.hash = path`#/models/${name}/compare/${chosen()[1]}/${chosen()[0]}`);
  const compare = h("button", { disabled: true, onclick }, "Compare");
  const rows = items.map((version, at) => [
    boxes[at],
    h("a", { href: path`#/models/${name}/versions/${version.version}` }, `Version ${version.version}`),
    [...badges(roles(state, version.version)), obstacles(version).length > 0 && h("span.badge.warning", "look into it")],
    methodName(version),
    version.imported_from ? "–" : whole(version.rows),
    percent(version.metrics?.accuracy),
    when(version.created_at),
    promoteButton(state, version),
  ]);
  return card(
    next ? `The newest ${items.length} versions` : "Versions",
    table(["", "Version", "State", "Method", "#Rows", "#Accuracy", "Created", ""], rows),
    items.length > 1 && h("div.row", compare, h("small", "Tick two versions to see them side by side.")),
  );
}

async function releases(state, signal) {
  const { name, aliases, trials } = state;
  const url = (alias) => path`models/${name}/aliases/${alias}`;
  const [history, ...tried] = await Promise.all([may("train") && get(`${url("production")}/history?limit=10`, signal), ...[...trials].map(([alias]) => get(url(alias), signal))]);
  const agreements = new Map(tried.map(({ alias, agreement }) => [alias, agreement]));
  const line = (alias) => {
    const agreement = agreements.get(alias);
    return h(
      "div.heading.alias",
      { role: "group", ariaLabel: `Alias ${alias}` },
      h(
        "p",
        badges([alias]),
        aliases.has(alias) ? ` names version ${aliases.get(alias)}` : " is not set",
        trials.has(alias) ? `, with a ${trialName(trials.get(alias))}.` : ".",
        agreement?.rows > 0 && ` They agree on ${percent(agreement.rate)} of ${count(agreement.rows, "row")}.`,
      ),
      h("div.row", endTrialButton(state, alias), rollbackButton(state, alias), aliases.has(alias) && removeAliasButton(state, alias)),
    );
  };
  const moves = history.items?.map((move) => [when(move.at), MOVES[move.action], move.previous ?? "–", move.version ?? "–", move.actor]);
  return [[...new Set(["production", ...aliases.keys()])].map(line), moves?.length > 0 && [h("h3", "What has served"), table(["When", "What", "#From", "#To", "By"], moves)]];
}

import { get, may, path } from "../api.js";
import { h } from "../dom.js";
import { count, methodName, percent, when, whole } from "../format.js";
import { driftAndTraffic } from "../parts/drift.js";
import { deleteButton, promoteButton, rollbackButton } from "../parts/releases.js";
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
  const [model, page] = await Promise.all([get(path`models/${name}`, signal), get(path`models/${name}/versions?limit=200`, signal)]);
  const serving = model.serving_version && (await get(path`models/${name}/versions/${model.serving_version}`, signal));
  const why = model.aliases.production ? "is in production" : "answers requests, because none is promoted";
  const status = serving ? `Version ${serving.version} ${why}.` : "None answers requests until you promote it.";
  const tracksDrift = may("train") && serving && serving.classes.length > 0 && !serving.imported_from;
  return [
    heading(
      name,
      `${count(model.version_count, "version")}. ${status}`,
      serving && h("a.button.primary", { href: path`#/models/${name}/versions/${serving.version}/try` }, "Try it"),
      deleteButton("Delete model", `${name} and all its versions`, path`models/${name}?force=true`, "#/"),
    ),
    versionsCard(name, page),
    may("train") && card("Production", lazily(h("div.stack"), () => production(model, signal))),
    tracksDrift && card("Traffic and drift", driftAndTraffic(name, signal)),
  ];
}

function versionsCard(name, { items, next }) {
  const chosen = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const onchange = () => (compare.disabled = chosen().length !== 2);
  const boxes = items.map(({ version }) => h("input", { type: "checkbox", value: version, ariaLabel: `Compare version ${version}`, onchange }));
  const onclick = () => (location.hash = path`#/models/${name}/compare/${chosen()[1]}/${chosen()[0]}`);
  const compare = h("button", { disabled: true, onclick }, "Compare");
  const rows = items.map((version, at) => [
    boxes[at],
    h("a", { href: path`#/models/${name}/versions/${version.version}` }, `Version ${version.version}`),
    badges(version.aliases),
    methodName(version),
    version.imported_from ? "–" : whole(version.rows),
    percent(version.metrics?.accuracy),
    when(version.created_at),
    promoteButton(version),
  ]);
  return card(
    next ? `The newest ${items.length} versions` : "Versions",
    table(["", "Version", "Aliases", "Method", "#Rows", "#Accuracy", "Created", ""], rows),
    items.length > 1 && h("div.row", compare, h("small", "Tick two versions to see them side by side.")),
  );
}

async function production({ name, aliases }, signal) {
  const url = path`models/${name}/aliases/production`;
  const [{ canary, shadow, agreement }, { items }] = await Promise.all([aliases.production ? get(url, signal) : {}, get(`${url}/history?limit=10`, signal)]);
  const role = canary ? `a canary for ${percent(canary.share)} of requests` : "a shadow";
  const moves = items.map((move) => [when(move.at), MOVES[move.action], move.previous ?? "–", move.version ?? "–", move.actor]);
  return [
    agreement && h("p.notice", `Version ${(canary ?? shadow).version} is ${role}. Agreement: ${percent(agreement.rate)} of ${count(agreement.rows, "row")}.`),
    moves.length ? table(["When", "What", "#From", "#To", "By"], moves) : h("p.muted", "No move has been recorded."),
    items.some((move) => move.previous && move.previous !== move.version) && h("div", rollbackButton(name)),
  ];
}

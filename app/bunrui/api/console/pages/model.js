import { get, may, path } from "../api.js";
import { h } from "../dom.js";
import { count, methodName, percent, when, whole } from "../format.js";
import { driftAndTraffic } from "../parts/drift.js";
import { deleteButton, promoteButton, rollbackButton } from "../parts/releases.js";
import { badges, card, heading, lazily, table } from "../widgets.js";

export async function modelPage(signal, name) {
  const [model, page] = await Promise.all([get(path`models/${name}`, signal), get(path`models/${name}/versions?limit=200`, signal)]);
  const serving = await get(path`models/${name}/versions/${model.serving_version}`, signal);
  const why = model.aliases.production ? "is in production" : "answers requests, because it is the newest and none is promoted";
  const tracksDrift = may("train") && serving.classes.length > 0 && !serving.imported_from;
  return [
    heading(
      name,
      `${count(model.version_count, "version")}. Version ${serving.version} ${why}.`,
      h("a.button.primary", { href: path`#/models/${name}/versions/${serving.version}/try` }, "Try it"),
      deleteButton("Delete model", `${name} and all its versions`, path`models/${name}?force=true`, "#/"),
    ),
    versionsCard(name, page),
    may("train") && model.aliases.production && card("Production", lazily(h("div.stack"), () => production(name, signal))),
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

async function production(name, signal) {
  const url = path`models/${name}/aliases/production`;
  const [{ canary, shadow, agreement }, { items }] = await Promise.all([get(url, signal), get(`${url}/history?limit=10`, signal)]);
  const role = canary ? `a canary for ${percent(canary.share)} of requests` : "a shadow";
  const verbs = { set: "Set", promote: "Promoted by its training", rollback: "Rolled back", delete: "Removed" };
  const moves = items.map((move) => [when(move.at), verbs[move.action], move.previous ?? "–", move.version ?? "–", move.actor]);
  return [
    agreement && h("p.notice", `Version ${(canary ?? shadow).version} is ${role}. Agreement: ${percent(agreement.rate)} of ${count(agreement.rows, "row")}.`),
    moves.length ? table(["When", "What", "#From", "#To", "By"], moves) : h("p.muted", "No move has been recorded."),
    items[0]?.previous && h("div", rollbackButton(name)),
  ];
}

// What two versions were given and how they were set up.

import { amount, listed, methodName, percent, quoted, settings, whole } from "../format.js";

const SETTINGS = { validation: "Validation", missing_labels: "Labels that mean unknown", label_map: "Renamed labels", paired_columns: "Paired columns", weights: "Weights" };
const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Nested parameters by their dotted names. */
const flattened = (params, within = "") =>
  Object.entries(params).flatMap(([name, value]) => (value?.constructor === Object ? flattened(value, `${within}${name}.`) : [[within + name, value]]));

function splitText({ metrics }) {
  const { kind = "random", groups, order_by: order = [] } = metrics?.split ?? {};
  const ways = [groups && `by ${quoted(groups)}`, kind.includes("time") && `forward in ${listed(order.map(quoted)) || "the file"}`].filter(Boolean);
  return metrics ? `${metrics.method}, ${ways.join(" and ") || "at random"}` : "not tested";
}

function costsText({ settings: { costs } }) {
  const each = Object.entries(costs ?? {}).flatMap(([truth, row]) => Object.entries(row).map(([label, cost]) => `${amount(cost)} for ${quoted(truth)} taken for ${quoted(label)}`));
  return each.sort().join("; ") || null;
}

const scaleText = ({ scale, params }) => listed([...new Set(params.members?.map((member) => member.scale) ?? [scale])]);

/** Each setting is [name, text], where the text is null if it does not apply. */
export function setup(version) {
  const { members, ...params } = version.params;
  return [
    ["Method", methodName(version)],
    ["Chosen by", version.chosen_by],
    ["Scaling", scaleText(version)],
    ...(members ?? []).map((member, at) => [`Member ${at + 1}`, `${methodName(member)}, weight ${amount(member.weight)}, ${member.scale} scaling, ${settings(member.params)}`]),
    ...flattened(params).map(([name, value]) => [`Parameter ${name}`, value === null ? null : text(typeof value === "number" ? Number(value.toPrecision(6)) : value)]),
    ["Target", version.target],
    ["Classes", listed(version.classes.map(quoted), 30) || null],
    ["Class of interest", version.positive === null ? null : quoted(version.positive)],
    ["Threshold", version.threshold === null ? null : percent(version.threshold)],
    ["Costs", costsText(version)],
    ["Aimed at", version.metric?.replaceAll("_", " ") ?? null],
    ["Split", splitText(version)],
    ...Object.entries(SETTINGS).map(([key, name]) => [name, key in version.settings ? text(version.settings[key]) : null]),
    ["Seed", String(version.seed)],
    ["Data", `${whole(version.rows)} rows, SHA-256 ${version.data_sha256.slice(0, 10)}…`],
  ];
}

/** Each is [name, one version's text, the other's]. */
export function differences(versions) {
  const facts = versions.map((version) => new Map(setup(version)));
  const [first, second] = facts.map((own) => [...own.keys()]);
  const at = first.indexOf("Target"); // the members and parameters of both come before it
  const names = new Set([...first.slice(0, at), ...second]);
  const lines = [...names].map((name) => [name, ...facts.map((own) => own.get(name) ?? "–")]);
  return [...lines, columnDifference(versions)].filter(([, a, b]) => a !== b);
}

function columnDifference(versions) {
  const columns = versions.map((version) => version.columns.map(({ name, type }) => `${name} (${type})`));
  const sets = columns.map((all) => new Set(all));
  const own = columns.map((all, side) => all.filter((column) => !sets[1 - side].has(column)));
  if (own.flat().length) return ["Columns that the other lacks", ...own.map((names) => listed(names) || "–")];
  return ["Columns in another order", ...columns.map((all, side) => listed(all.filter((column, at) => column !== columns[1 - side][at])))];
}

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, fixed, percent, whole } from "../format.js";
import { clipped, stats, table } from "../widgets.js";

const HOUR = 3_600_000;

export async function driftAndTraffic(name, signal) {
  const drift = await get(path`models/${name}/drift`, signal);
  if (!drift.rows) return h("p.muted", `Version ${drift.version} has had no requests in the last ${drift.hours} hours.`);
  const verdict = (drifted) => (drifted ? h("span.badge.warning", "drifted") : "steady");
  const columns = drift.columns.map((c) => [clipped(c.name), verdict(c.drifted), fixed(c.psi), percent(c.missing), percent(c.new)]);
  const labels = drift.predictions.classes.map((c) => [clipped(String(c.label)), percent(c.training), percent(c.recent)]);
  return [
    stats([
      ["Requests", whole(drift.requests), `to version ${drift.version}, in ${drift.hours} hours`],
      ["Rows", whole(drift.rows)],
      ["Drift", drift.drifted ? "Yes" : "None found", drift.rows < 30 && "too few rows to tell"],
    ]),
    hourly(drift),
    columns.length > 0 && [h("h3", "Columns"), table(["Column", "State", "#Shift (PSI)", "#Missing", "#New values"], columns)],
    h("h3", "Labels given"),
    table(["Label", "#In training", "#Lately"], labels),
  ];
}

function hourly({ hours, rows_by_hour }) {
  const rows = new Map(Object.entries(rows_by_hour).map(([hour, size]) => [Date.parse(hour) / HOUR, size]));
  const [last, most] = [Math.max(Math.floor(Date.now() / HOUR), ...rows.keys()), Math.max(...rows.values())];
  const sizes = Array.from({ length: hours }, (_, at) => rows.get(last - hours + 1 + at) ?? 0);
  const columns = sizes.map((size) => h("div", { title: count(size, "row"), style: { height: `${(100 * size) / most}%` } }));
  const chart = h("div.hours", { role: "img", ariaLabel: `Rows by hour, at most ${whole(most)}` }, columns);
  return h("div", chart, h("div.heading", h("small", `${hours} hours ago`), h("small", "Rows by hour"), h("small", "Now")));
}

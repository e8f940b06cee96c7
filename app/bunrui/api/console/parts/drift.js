import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, fixed, percent, whole } from "../format.js";
import { clipped, field, lazily, select, stats, table } from "../widgets.js";
import { reworded } from "../wording.js";

const HOUR = 3_600_000;
const PERIODS = { "hours=24": "24 hours", "days=7": "7 days", "days=30": "30 days", "days=397": "13 months" };
const verdict = (drifted) => (drifted ? h("span.badge.warning", "drifted") : "steady");

export function driftAndTraffic(name, signal) {
  const body = h("div.stack");
  const show = (query) => lazily(body, async () => report(await get(`${path`models/${name}/drift`}?${query}`, signal), PERIODS[query]));
  const periods = select(Object.entries(PERIODS), "hours=24", { onchange: (event) => show(event.target.value) });
  return h("div.stack", field("Period", periods), show("hours=24"));
}

function report(drift, period) {
  if (!drift.rows) return h("p.muted", `Version ${drift.version} has had no requests in the last ${period}.`);
  const columns = drift.columns.map((c) => [clipped(c.name), verdict(c.drifted), fixed(c.psi), percent(c.missing), percent(c.new)]);
  const labels = drift.predictions.classes.map((c) => [clipped(String(c.label)), percent(c.training), percent(c.recent)]);
  return [
    stats([
      ["Requests", whole(drift.requests), `to version ${drift.version}, in ${period}`],
      ["Rows", whole(drift.rows)],
      ["Drift", drift.drifted ? "Yes" : "None found", drift.rows < 30 && "too few rows to tell"],
    ]),
    drift.hours > 24 ? daily(drift) : hourly(drift),
    columns.length > 0 && [h("h3", "Columns"), table(["Column", "State", "#Shift (PSI)", "#Missing", "#New values"], columns)],
    drift.unchecked.length > 0 && [h("h3", "Not checked"), table(["Column", "Why"], drift.unchecked.map((c) => [clipped(c.name), h("p.wrapped", c.reason.replace(/(?<=^left out of the model: ).*/, (why) => reworded(why)))]))],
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

function daily({ hours, by_day }) {
  const days = new Map(by_day.map((day) => [Date.parse(day.day) / (24 * HOUR), day]));
  const greatest = (day) => Math.max(day.predictions_psi, ...Object.values(day.psi));
  const [length, last] = [Math.ceil(hours / 24), Math.max(Math.floor(Date.now() / (24 * HOUR)), ...days.keys())];
  const most = Math.max(1, ...by_day.map(greatest));
  const columns = Array.from({ length }, (_, at) => days.get(last - length + 1 + at)).map((day) =>
    day ? h(day.drifted ? "div.drifted" : "div", { title: `${day.day}: ${fixed(greatest(day))}`, style: { height: `${(100 * greatest(day)) / most}%` } }) : h("div"),
  );
  const chart = h("div.hours.days", { role: "img", ariaLabel: `Drift on ${count(by_day.filter((day) => day.drifted).length, "day")}` }, columns);
  const rows = by_day.toReversed().map((day) => [day.day, verdict(day.drifted), whole(day.rows), fixed(greatest(day)), clipped(day.drifted_columns.join(", "))]);
  return [
    h("div", chart, h("div.heading", h("small", `${length} days ago`), h("small", "Greatest shift by day"), h("small", "Today"))),
    table(["Day", "State", "#Rows", "#Greatest shift", "Columns that drifted"], rows),
  ];
}

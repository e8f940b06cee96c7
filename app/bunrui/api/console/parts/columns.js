// How a table was read, with menus to choose its target and correct its types.

import { h } from "../dom.js";
import { count, whole } from "../format.js";
import { clipped, fieldFor, select, table, warnings } from "../widgets.js";
import { faultyCells, reworded, typeControl } from "../wording.js";

const TYPES = ["number", "category", ["exact", "exact category"], "date", "text", ["", "leave out"]];
const [SHOWN_COLUMNS, SHOWN_CLASSES, SHOWN_VALUES] = [300, 30, 5];

/** The fields for those of `corrections` whose columns are among `names`. The others lie in wait. */
export function correctedFields({ target, types }, names) {
  const present = [...types].filter(([name]) => names.includes(name) && name !== target);
  return {
    target: names.includes(target) ? target : null,
    types: Object.fromEntries(present.filter(([, type]) => type)),
    ignore: present.filter(([, type]) => !type).map(([name]) => name),
  };
}

/** The menus write to `corrections`, and their changes bubble up. */
export function columnChoices(summary, corrections) {
  const hasOwnLabels = summary.classes && summary.target === null;
  const options = summary.columns.map(({ name }) => [name, summary.likely_targets.includes(name) ? `${name} (likely)` : name]);
  const onchange = () => (corrections.target = menu.value || null);
  const menu = select([["", hasOwnLabels ? "The file's own labels" : "Choose a column…"], ...options], summary.target ?? "", { onchange });
  const classes = summary.classes?.slice(0, SHOWN_CLASSES).map(({ label, rows }) => h("span.badge.name", `${label}: ${whole(rows)}`));
  const shown = [...summary.columns.entries()].filter(([at, { problem }]) => at < SHOWN_COLUMNS || problem);
  const rows = shown.map(([at, column]) => [
    clipped(column.name),
    column.name === summary.target ? h("span.badge", "target") : typeMenu(column, summary.dropped, corrections.types),
    whole(column.missing),
    whole(column.distinct),
    [clipped(summary.preview.slice(0, SHOWN_VALUES).map((row) => row[at] ?? "–").join(" · ")), column.problem && marked(column.problem)],
  ]);
  const { format, encoding, sheet } = summary.reading;
  const how = [format?.toUpperCase(), encoding?.toUpperCase().replaceAll("_", "-"), sheet].filter(Boolean).join(", ");
  return [
    h("h2", "2. The columns"),
    h("p.muted", `${count(summary.rows, "row")} and ${count(summary.column_count, "column")}, read as ${how}.`),
    h("div.fields", fieldFor("target", menu, "The column to predict.")),
    classes && h("div.row", h("span.muted", count(summary.classes.length, "class", "classes")), classes),
    warnings(summary.warnings),
    rows.length > 0 && table(["Column", "Type", "#Missing", "#Distinct", "First values"], rows),
    summary.column_count > rows.length && h("small", `${whole(rows.length)} of the columns are shown.`),
  ];
}

function marked(problem) {
  const { row, cells } = faultyCells(problem);
  return cells.length > 0 && h("div.wrapped", h("small", `Row ${row}: `), cells.map((cell) => [h("mark", cell), " "]));
}

function typeMenu({ name, type, unit }, dropped, types) {
  const left = dropped.find((column) => column.name === name);
  const onchange = () => types.set(name, menu.value);
  const trains = left ? "" : types.get(name) === "exact" ? "exact" : type;
  const menu = select(TYPES, trains, { "data-control": typeControl(name), ariaLabel: `Type of ${name}`, onchange });
  const note = left ? !types.has(name) && reworded(left.reason) : unit && `in ${unit}`;
  return [menu, note && h("small", ` ${note}`)];
}

// The API's messages name its fields. Here they come to name controls, and to offer fixes.

/** The label of the control for each of the API's fields. */
export const LABELS = {
  algorithm: "Method",
  budget: "Seconds to search",
  costs: "What mistakes cost",
  date_order: "Dates",
  decimal: "Decimal mark",
  delimiter: "Separator",
  encoding: "Encoding",
  features: "Number of features",
  first_index: "First feature",
  groups: "Column of groups",
  header: "First row",
  id_column: "Column of ids",
  missing_labels: "Labels that mean unknown",
  name: "Name",
  order_by: "Column of time",
  positive: "Class of interest",
  promote: "Production",
  scale: "Scaling of numbers",
  sheet: "Sheet",
  split: "Test it on",
  target: "Target",
  threshold: "Threshold",
};
export const DATE_ORDERS = { dmy: "day first", mdy: "month first", ymd: "year first" };
export const typeControl = (column) => `type of ${column}`;
export const named = (control) => `“${LABELS[control] ?? control}”`;

// A user's own text, as the server quotes it. An apostrophe follows a letter, so it opens nothing.
const QUOTED = /(?<![\p{L}\p{N}])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/gu;
const quotedIn = (text) => (text.match(QUOTED) ?? []).map((own) => own.slice(1, -1).replace(/\\(['"\\])/g, "$1"));
const masked = (text) => text.replace(QUOTED, (own) => `'${"·".repeat(own.length - 2)}'`);

/** A fix sets a control to a value. Without one, it only leads there. */
const fix = (control, value, text) => ({ control, value, text });
const reading = (control) => `${named(control)}, under Reading options`;
const retype = (quoted) => quotedIn(quoted).map((column) => fix(typeControl(column), "category", `Read ${column} as categories`));
const sheets = (quoted) => quotedIn(quoted).map((sheet) => fix("sheet", sheet, `Read ${sheet}`));
const inTheFile = "correct it in the file";

/** Each is a pattern, and its new words or what makes [words, ...fixes] of its groups. */
const RULES = [
  [/Set sheet to the one that holds the table: (.*)\./, (all) => [`Which sheet holds the table? The workbook has ${all}.`, ...sheets(all)]],
  [/(?<=There is no sheet .*; the workbook has )(.*)/, (all) => [all, ...sheets(all)]],
  [/set header to true or false/, () => [`say which in ${reading("header")}`, fix("header", "true", "It names the columns"), fix("header", "false", "It is data")]],
  [/could be ((?:[dmy]{3}(?: or )?)+); set date_order to say/, (either) => {
    const orders = either.split(" or ");
    const words = `could be ${orders.map((order) => DATE_ORDERS[order]).join(" or ")}; say which in ${reading("date_order")}`;
    return [words, ...orders.map((order) => fix("date_order", order, `Read dates ${DATE_ORDERS[order]}`))];
  }],
  [/see date_order/, () => [`${inTheFile}, or check ${reading("date_order")}`, fix("date_order")]],
  [/set decimal to say/, () => [`say which in ${reading("decimal")}`, fix("decimal", ".", "Decimals follow a point"), fix("decimal", ",", "Decimals follow a comma")]],
  [/set encoding if that is wrong/, () => [`if that is wrong, set ${reading("encoding")}`, fix("encoding")]],
  [/name its encoding/, () => [`set ${reading("encoding")}`, fix("encoding")]],
  [/set first_index to the number of its first feature/, () => [`set ${reading("first_index")}`, ...["0", "1"].map((first) => fix("first_index", first, `Count from ${first}`))]],
  [/comes before first_index/, () => [`comes before the ${reading("first_index")}`, fix("first_index")]],
  [/^('·*')(.* could be a class or a missing label.*); set missing_labels to .*/, (quoted, doubt) => {
    const [label] = quotedIn(quoted);
    const words = `${quoted}${doubt}; say which in ${reading("missing_labels")}.`;
    return [words, fix("missing_labels", label, `${label} means unknown`), fix("missing_labels", "?", `${label} is a class`)];
  }],
  [/(?<=^Column )('·*')(?= has \S+ cells? with no number)/, (column) => [column, ...retype(column)]],
  [/correct it, or set the column's type to category in types/, `${inTheFile}, or train with “category” as the column's Type`],
  [/name it in types to use it/, "to use it, save it as a column"],
  [/(?<=alone: |^Column )('.*')(.*) List any (?:column )?that will not be known at prediction time in ignore/, (columns, rest) => [
    `${columns}${rest} If a column will not be known when you predict, train with “leave out” as its Type`,
    ...quotedIn(columns).map((column) => fix(typeControl(column), "", `Leave out ${column}`)),
  ]],
  [/list the others in ignore/, "choose “leave out” as the others' Type"],
  [/^listed in ignore$/, "by your choice"],
  [/^used as (groups|order_by)$/, (control) => [`used as the ${LABELS[control].toLowerCase()}`]],
  [/Set target to the column that holds the labels, by name or position(.*)/, (likely) => [
    `Choose the column that holds the labels as the ${named("target")}${likely}`,
    ...quotedIn(likely).map((column) => fix("target", column, `Predict ${column}`)),
  ]],
  [/^(?:types|ignore) names column/, "A Type is set for the column"],
  [/^(\w+) names (?=column |')/, (control) => [`${named(control)} names `, fix(control)]],
  [/label_map can merge them/, "spell them alike in the file to merge them"],
  [/rename (it|them) with label_map, or leave \w+ out with missing_labels/, (them) => [`correct ${them} in the file, or remove those rows`]],
  [/Name the column of ids with id_column/, () => [`Fill in ${named("id_column")}`, fix("id_column")]],
  [/name it with target, among/, () => ["choose it among", fix("target")]],
  [/, and by takes (.*); send a column/, (most) => [`, and results can be split by ${most}; choose a column`]],
  [/^costs makes every mistake free/, () => [`${named("costs")} makes every mistake free`, fix("costs")]],
  [/^positive and threshold need/, `${named("positive")} and ${named("threshold")} need`],
  [/keep to the budget; a larger one would use more/, () => [`keep to ${named("budget")}; more seconds would use more rows`, fix("budget")]],
  [/^The request set split to random/, `${named("split")} was set to shuffled rows`],
  [/^The request set (groups and order_by|groups|order_by)/, (ways) => [`The training was given a ${ways.split(" and ").map(named).join(" and a ")}`]],
  [/^The request said never/, "It does not serve until you promote it"],
  [/^The request said always/, "It is in production, as you chose"],
  [/as the newest, with no production alias/, "as the newest, until you promote one"],
  [/as the request had no promote/, "until you promote another"],
  [/the same data, or compare_on/, "the same data"],
  [/; make the move with force=true to accept that/, ""],
  [/remove them, or add force=true/, "remove them first, or press “Delete model”"],
  [/name a version, or promote one with PUT .*/, "press “Promote” beside one."],
  [/evaluations and if_better/, "evaluations and comparisons"],
  [/export it with training_rows=true for those/, "for those, import a bundle that has its training rows"],
  [/; export a bundle/, "; choose “Bunrui bundle” as the Format"],
  [/Training diverged at learning_rate (\S+); on these rows it must be under (\S+)\./, (rate, most) => {
    const safe = String(Number((most / 2).toPrecision(2)));
    const words = `Each step overshoots, so the error grows: a learning_rate of ${rate} is too high. On these rows it must be under ${most}.`;
    return [words, fix("learning_rate", safe, `Use ${safe}`)];
  }],
  [/turn hard_margin off/, () => ["turn hard_margin off", fix("hard_margin", false, "Turn it off")]],
];

/** Where to look when the words offer no fix of their own. */
const CONTROL_OF_CODE = {
  diverged: "learning_rate",
  duplicate_id: "id_column",
  invalid_id: "id_column",
  missing_target: "target",
  one_class: "target",
  too_many_classes: "target",
  unknown_encoding: "encoding",
};

/** Takes an error of `send`, or `{message}`, and gives `{text, fixes}`. Quoted text is never changed. */
export function explain({ message, code, errors }) {
  if (code === "invalid_request" && errors?.[0]?.field) return ofFields(errors);
  let text = message;
  const fixes = [];
  for (const [pattern, rule] of RULES) {
    const found = new RegExp(pattern, "d").exec(masked(text));
    if (!found) continue;
    const [[start, end], ...groups] = found.indices;
    const [words, ...own] = typeof rule === "string" ? [rule] : rule(...groups.map((span) => text.slice(...span)));
    text = text.slice(0, start) + words + text.slice(end);
    fixes.push(...own);
  }
  return { text, fixes: fixes.length || !CONTROL_OF_CODE[code] ? fixes : [fix(CONTROL_OF_CODE[code])] };
}

export const reworded = (message) => explain({ message }).text;

function ofFields(findings) {
  const controls = findings.map(({ field }) => {
    const steps = field.replace(/\[\d+\]/g, "").split(".");
    return steps[0] === "params" ? steps.at(-1) : steps[0];
  });
  const sentences = findings.map(({ message }, at) => `${named(controls[at])}${/^input /.test(message) ? message.slice(5) : `: ${message}`}.`);
  return { text: [...new Set(sentences)].join(" "), fixes: [...new Set(controls)].map((control) => fix(control)) };
}

/** The cells that a column's `problem` is about, and the row of the first. */
export function faultyCells(problem) {
  const row = /(?:^Row|in row) (\d+)/.exec(masked(problem))?.[1];
  return { row, cells: row ? quotedIn(problem).slice(1) : [] };
}

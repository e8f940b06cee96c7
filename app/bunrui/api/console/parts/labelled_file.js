// A file of true labels: which column holds them, what any strange label means, and one column more.

import { ask, may } from "../api.js";
import { fill, h } from "../dom.js";
import { quoted, sameLabel } from "../format.js";
import { dropZone, failure, field, lazily, loading, select } from "../widgets.js";
import { readingOptions } from "./reading_options.js";

const [MOST_STRANGERS, UNKNOWN] = [20, "unknown"];
const LABEL_NAME = /^(labels?|class|target|outcome)$/i;

/**
 * `column` describes the other column: its `label`, the API's `control` for it, which columns it
 * `fits`, and either a `guess` among them or a text for `none`. `submit(fields, column)` gives what to show.
 */
export function labelledFile(version, signal, { prompt, note, column, verb, submit }) {
  const [choices, outcome, reading] = [h("div.stack"), h("div.stack", { ariaLive: "polite" }), readingOptions()];
  const button = h("div", { hidden: true }, h("button.primary", verb));
  let [file, target, other, meanings, latest] = [];
  const fields = () => ({ file, ...reading.read(), target: target?.value });

  async function look(wanted) {
    const turn = (latest = Symbol());
    button.hidden = true;
    lazily(outcome, async () => []);
    if (!may("train")) return offer(h("input", { placeholder: "detect" }), h("input", { placeholder: "detect" }), []);
    if (wanted === undefined) fill(choices, loading("Reading the file…"));
    try {
      const preview = (name) => ask("POST", "datasets/preview", { form: { file, ...reading.read(), target: name }, signal });
      let summary = await preview(wanted);
      const usual = wanted === undefined && usualTarget(summary, version);
      if (usual && usual !== summary.target) summary = await preview(usual);
      if (turn === latest) offer(...menus(summary), strangeLabels(summary, version));
    } catch (error) {
      if (turn === latest && !signal.aborted) fill(choices, failure(error));
    }
  }

  function menus({ columns, target: chosen, classes }) {
    const others = columns.filter((own) => own.name !== chosen && (column.fits?.(own) ?? true));
    const kept = others.find(({ name }) => name === other?.value) ?? column.guess?.(others);
    const isOwn = classes && chosen === null;
    const targets = [["", isOwn ? "The file's own labels" : "Choose a column…"], ...columns.map(({ name }) => name)];
    return [
      select(targets, chosen ?? "", { required: !isOwn, onchange: () => look(target.value) }),
      select([...(column.none ? [["", column.none]] : []), ...others.map(({ name }) => name)], kept?.name ?? ""),
    ];
  }

  function offer(targetControl, otherControl, strangers) {
    const hadFocus = document.activeElement === target;
    [target, other] = [targetControl, otherControl];
    [target.dataset.control, other.dataset.control] = ["target", column.control];
    const options = [["", "as written"], ...version.classes.map((label, at) => [at, String(label)]), [UNKNOWN, "not known yet"]];
    meanings = strangers.map((label) => [label, select(options, "")]);
    fill(choices, h("div.fields", field("Column of true labels", target), field(column.label, other), meanings.map(([label, menu]) => field(`${quoted(label)} means`, menu))));
    button.hidden = false;
    if (hadFocus) target.focus();
  }

  function take(chosen) {
    if (file?.name !== chosen.name) {
      reading.reset();
      other = undefined;
    }
    file = chosen;
    reading.element.hidden = false;
    look();
  }
  const onsubmit = (event) => {
    event.preventDefault();
    if (button.hidden) return;
    const renamed = meanings.filter(([, menu]) => menu.value).map(([label, { value }]) => [label, value === UNKNOWN ? null : version.classes[value]]);
    lazily(outcome, () => submit({ ...fields(), label_map: renamed.length ? Object.fromEntries(renamed) : null }, other.value), "Sending the file…");
  };
  Object.assign(reading.element, { hidden: true, onchange: () => look() });
  return h("div.stack", h("form.stack", { onsubmit }, dropZone(prompt, note, take), choices, reading.element, button), outcome);
}

function usualTarget({ columns, preview }, { target, classes }) {
  const holdsClasses = (_, at) => preview.every((row) => !row[at] || classes.some((label) => sameLabel(label, row[at]))) && preview.some((row) => row[at]);
  const tests = [({ name }) => name === target, ({ name }) => LABEL_NAME.test(name), holdsClasses];
  return tests.map((test) => columns.find(test)).find(Boolean)?.name;
}

function strangeLabels({ classes }, version) {
  const strangers = (classes ?? []).filter(({ label }) => !version.classes.some((own) => sameLabel(own, label)));
  return strangers.slice(0, MOST_STRANGERS).map(({ label }) => String(label));
}

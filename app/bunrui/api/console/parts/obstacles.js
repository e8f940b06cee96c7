// What should stop a version's release.

import { listed, quoted } from "../format.js";

const KINDS = [
  [/^(The label can be read from one column alone|Column .* nearly gives the label away)/s, leak],
  [/^At .* the model is no better than the baseline/, () => ({ text: "As far as its test can tell, it does no better than giving every row the same answer. If a rare class is what matters, say what its mistakes cost. Otherwise try another method, more rows, or columns that bear on the label." })],
  [/^(No threshold can be shown to hold|More than [\d.e-]+ of the rows tie at the top)/, (warning) => ({ text: warning })],
];

/** A warning quotes a name as Python does, and cuts it at 60 characters. */
function isNamedIn(warning, name) {
  const letters = [...name];
  const shown = (letters.length > 60 ? `${letters.slice(0, 60).join("")}…` : name).replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
  return warning.includes(`'${shown.replaceAll("'", "\\'")}'`) || warning.includes(`"${shown}"`);
}

function leak(warning, { columns }) {
  const leaks = columns.map(({ name }) => name).filter((name) => isNamedIn(warning, name));
  const names = listed(leaks.map(quoted)) || "One column";
  const gives = `${warning.startsWith("Column") ? "nearly " : ""}${leaks.length > 1 ? "each give" : "gives"}`;
  const text = `${names} ${gives} the label away. If that is not known yet when a row is scored, the figures here are too good to be true.`;
  return { text, leaks: leaks.length < columns.length ? leaks : [] };
}

/** Each has its `text`, any `warning` that it stands for, and any `leaks` to train without. */
export function obstacles(version) {
  const found = version.warnings.flatMap((warning) => KINDS.filter(([pattern]) => pattern.test(warning)).map(([, told]) => ({ warning, ...told(warning, version) })));
  const scored = version.metrics?.per_class.filter(({ rows }) => rows > 0) ?? [];
  const unfound = scored.filter(({ recall }) => recall === 0);
  // Among many classes, a tiny one that is never found is to be expected.
  const grave = unfound.filter(({ rows }) => scored.length === 2 || rows >= 20);
  return grave.length ? [...found, { text: `It never finds ${listed(grave.map(({ label }) => quoted(label)))}.` }] : found;
}

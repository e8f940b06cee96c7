// What overrides the way that a file would be read.

import { h } from "../dom.js";
import { fieldFor, select } from "../widgets.js";
import { DATE_ORDERS } from "../wording.js";

/** `labelled` is for a file to learn from. A change bubbles up from `element`. */
export function readingOptions({ labelled = false } = {}) {
  const menu = (...options) => select([["", "detect"], ...options], "");
  const controls = {
    sheet: [h("input", { placeholder: "detect" })],
    header: [menu(["true", "names the columns"], ["false", "is data"])],
    delimiter: [menu([",", "comma"], [";", "semicolon"], ["\t", "tab"], ["|", "bar"])],
    decimal: [menu([".", "point"], [",", "comma"])],
    date_order: [menu(...Object.entries(DATE_ORDERS))],
    encoding: [h("input", { placeholder: "detect" }), "Such as utf-8, cp1252 or cp932."],
    first_index: [menu("0", "1"), "Its number, in a LIBSVM file."],
    ...(labelled && { missing_labels: [h("input", { placeholder: "?" }), "Such as NA. Put commas between several."] }),
  };
  const entries = Object.entries(controls);
  const read = () => {
    const values = Object.fromEntries(entries.map(([name, [control]]) => [name, control.value]));
    return { ...values, missing_labels: values.missing_labels && values.missing_labels.split(",").map((label) => label.trim()) };
  };
  const reset = () => entries.forEach(([, [control]]) => (control.value = ""));
  const fields = entries.map(([name, [control, help]]) => fieldFor(name, control, help));
  return { element: h("details", h("summary", "Reading options"), h("div.fields", fields)), read, reset };
}

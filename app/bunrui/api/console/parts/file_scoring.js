// Scores a file, and hands it back as CSV.

import { send } from "../api.js";
import { h, save } from "../dom.js";
import { card, dropZone, field, fieldFor, lazily, warnings } from "../widgets.js";
import { readingOptions } from "./reading_options.js";

const DEFUSED = /(?:^|,)"?'(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/m;
const APOSTROPHES =
  "Text that starts with =, +, - or @ now has an apostrophe (') before it, so that a spreadsheet does not run it as a formula.";

export function fileScoring(route, version, signal) {
  const [outcome, reading] = [h("div.stack", { ariaLive: "polite" }), readingOptions()];
  const [ids, reasons] = [h("input", { placeholder: "none" }), h("input", { type: "checkbox" })];
  let [file, refused] = [null, false];
  const download = async () => {
    const asked = route === "predict" && { include: ["probabilities", ...(reasons.checked ? ["reasons"] : [])], id_column: ids.value.trim() };
    const filename = `${file.name.replace(/\.[^.]*$/, "")}-scored.csv`;
    refused = true;
    const response = await send("POST", route, { form: { ...version, ...asked, ...reading.read(), keep: ["*"], file }, accept: "text/csv", signal });
    const scored = await response.blob();
    refused = false;
    save(scored, filename);
    return [
      h("p.notice", `Downloaded ${filename}. `, DEFUSED.test(await scored.text()) && APOSTROPHES),
      warnings(JSON.parse(response.headers.get("Bunrui-Warnings"))),
      h("div", h("button", { onclick: score }, "Score it again")),
    ];
  };
  const score = () => lazily(outcome, download, "Scoring…");
  const take = (chosen) => {
    if (file && file.name !== chosen.name) reading.reset();
    file = chosen;
    score();
  };
  const extras = route === "predict" && h("div.fields",
    fieldFor("id_column", ids, "Keeps the answers, to check them against outcomes later."),
    field("Add reasons", reasons, "The three columns that speak most for each label."),
  );
  const note = "You get its rows back as CSV, with the answers beside them.";
  const element = card("A whole file", extras, dropZone("Drop a file to score", note, take), outcome, reading.element);
  element.onchange = ({ target }) => refused && target.type !== "file" && score();
  return element;
}

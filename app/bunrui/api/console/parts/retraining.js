// Trains the next version from this one's columns and settings, with one thing changed.

import { may } from "../api.js";
import { h } from "../dom.js";
import { dropZone } from "../widgets.js";
import { readingOptions } from "./reading_options.js";
import { training } from "./training.js";

/** A button that opens the form. `changes` gives the fields that differ, when Train is pressed. */
export function retraining(version, text, changes, signal) {
  if (!may("train") || version.imported_from) return null;
  const reading = readingOptions();
  let file = "";
  const request = async () => {
    if (!file && !version.dataset) throw new Error("Choose the training file first.");
    const source = file ? reading.read() : { dataset: version.dataset };
    return { name: version.name, from_version: version.version, promote: "never", file, ...source, ...changes() };
  };
  const train = training(request, signal);
  const take = (chosen) => {
    file = chosen;
    train.forget();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    train.start();
  };
  const note = version.dataset ? "Without one, it learns from its stored data set." : "The server kept no copy. Use the same file, or a newer one with its columns.";
  const about = "The new version is trained and tested like this one. It serves nothing until you promote it.";
  const form = h("form.stack.opened", { hidden: true, onsubmit }, h("p", about), dropZone("Drop the training file", note, take), reading.element, train.element);
  const toggle = () => {
    form.hidden = !form.hidden;
    button.ariaExpanded = String(!form.hidden);
  };
  const button = h("button.opener", { type: "button", ariaExpanded: "false", onclick: toggle }, text);
  return [button, form];
}

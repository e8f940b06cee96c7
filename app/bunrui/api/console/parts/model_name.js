import { h } from "../dom.js";
import { fieldFor } from "../widgets.js";

const LONGEST = 100;

/** `suggest` names the model after a file, unless the user has typed a name. */
export function modelName() {
  const input = h("input", { required: true, maxLength: LONGEST });
  let suggested = "";
  const suggest = (file) => {
    if (input.value !== suggested && input.value !== "") return;
    input.value = suggested = file.name.replace(/\..*/, "").replace(/[\\/?#%]/g, " ").slice(0, LONGEST).trim();
  };
  return { element: fieldFor("name", input, "A name in use gains a version."), suggest, read: () => input.value.trim() };
}

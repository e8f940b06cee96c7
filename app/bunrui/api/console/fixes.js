// The buttons under a message. A fix is offered only if its control is on the page.

import { fill, h } from "./dom.js";
import { named } from "./wording.js";

const MOST_BUTTONS = 10;

class FixButtons extends HTMLElement {
  /** Only now is it known what page the message is on. */
  connectedCallback() {
    const possible = this.fixes.filter(({ control }) => nearest(this, control)).slice(0, MOST_BUTTONS);
    const button = ({ control, value, text = `Go to ${named(control)}` }) =>
      h("button", { type: "button", onclick: () => apply(nearest(this, control), value) }, text);
    fill(this, possible.map(button));
  }
}
customElements.define("fix-buttons", FixButtons);

export const fixButtons = (fixes) => fixes.length > 0 && h("fix-buttons", { fixes });

/** A page can have two forms with the same controls. */
function nearest(from, name) {
  const fits = (control) => (control.dataset.control ?? control.name) === name && !control.closest("[hidden]");
  for (let around = from.parentElement; around; around = around.parentElement) {
    const found = [...around.querySelectorAll("[data-control], [name]")].find(fits);
    if (found) return found;
  }
}

/** As if the user had, so that the page needs to know nothing of fixes. */
function apply(control, value) {
  const folded = control.closest("details");
  if (folded) folded.open = true;
  control.focus();
  if (value === undefined) return;
  control[control.type === "checkbox" ? "checked" : "value"] = value;
  for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
}

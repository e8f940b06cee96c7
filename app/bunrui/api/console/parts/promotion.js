// Whether a new version is to serve, and afterwards whether it does.

import { may, path, session } from "../api.js";
import { h } from "../dom.js";
import { fieldFor, select, warnings } from "../widgets.js";
import { reworded } from "../wording.js";

/** Only a training can be compared with the version that serves. */
export function promotionChoice({ compares }) {
  const promoting = [...(compares ? [["if_better", "promote if better"]] : []), ["always", "promote it"]];
  const menu = select([["", "default"], ["never", "hold it back"], ...(may("admin") ? promoting : [])], "");
  const usual = session.needs_key ? "By default it serves only if no other version does." : "By default it serves, unless a version has been promoted.";
  return { element: fieldFor("promote", menu, usual), read: () => menu.value };
}

const pageOf = ({ name, version }) => path`#/models/${name}/versions/${version}`;
const serves = ({ version }, promotion) => promotion.serving_version === version;

/** For a list, where it may be read long after another version has taken over. */
export function arrival(model, promotion) {
  const link = h("a", { href: pageOf(model) }, `Version ${model.version}`);
  if (!promotion) return h("p", link, " was made.");
  const fate = promotion.promoted ? "was promoted." : serves(model, promotion) ? "served on arrival." : `was not promoted. ${reworded(promotion.reason)}`;
  return [h("p", link, ` ${fate}`), warnings(promotion.warnings)];
}

let pending;

/** Goes to a new version's page, which then opens with what became of it. */
export function openNewVersion(model, promotion) {
  const fate = serves(model, promotion) ? "is ready" : "was not promoted";
  pending = h("div.stack", { role: "status" }, h("p.notice", `The new version ${fate}. ${reworded(promotion.reason)}`), warnings(promotion.warnings));
  location.hash = pageOf(model);
}

export function takeArrival() {
  const taken = pending;
  pending = undefined;
  return taken;
}

// Buttons that change what is served. Each is left out if the key may not use it.

import { may, path, send } from "../api.js";
import { action, dialog, refresh } from "../widgets.js";

/** Asks first, asks again if the columns differ, and shows the answer's warnings. */
async function change(title, text, verb, request, done = refresh) {
  if (!(await dialog(title, text, verb))) return;
  let response;
  try {
    response = await request(false);
  } catch (error) {
    if (error.code !== "incompatible_columns") throw error;
    const reason = `${error.message.slice(0, error.message.lastIndexOf(";"))}.`;
    if (!(await dialog("The columns differ", reason, `${verb} anyway`))) return;
    response = await request(true);
  }
  const warnings = response.status === 204 ? JSON.parse(response.headers.get("Bunrui-Warnings")) : (await response.json()).warnings;
  if (warnings?.length) await dialog("Done, with a warning", warnings.join(" "));
  done();
}

export function promoteButton({ name, version, aliases }, selector = "button") {
  if (!may("admin") || aliases.includes("production")) return null;
  const request = (force) => send("PUT", path`models/${name}/aliases/production`, { json: { version, force } });
  const text = "It will answer every request that names no version.";
  return action(selector, "Promote", () => change(`Promote version ${version}?`, text, "Promote", request));
}

export function rollbackButton(name) {
  const request = (force) => send("POST", path`models/${name}/aliases/production/rollback?force=${force}`);
  const text = "Production goes back to the version that it had before.";
  return may("admin") && action("button", "Roll back", () => change("Roll back?", text, "Roll back", request));
}

export function deleteButton(text, what, url, then) {
  const request = (force) => send("DELETE", force ? `${url}?force=true` : url);
  const warning = "Requests for it will fail. This cannot be undone.";
  const remove = () => change(`Delete ${what}?`, warning, "Delete", request, () => (location.hash = then));
  return may("admin") && action("button.danger", text, remove);
}

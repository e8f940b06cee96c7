// A call as code to copy. Users' text is quoted for the shell and for Python.

import { session } from "../api.js";
import { fill, h } from "../dom.js";
import { action } from "../widgets.js";

const forShell = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

function forPython(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(forPython).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map((pair) => pair.map(forPython).join(": ")).join(", ")}}`;
}

export function snippets(route, body) {
  const url = new URL(".", location).href;
  const key = session.needs_key ? ` -H "Authorization: Bearer $BUNRUI_API_KEY"` : "";
  const curl = `curl ${forShell(url + route)}${key} -H 'Content-Type: application/json' \\\n  -d ${forShell(JSON.stringify(body))}`;
  const { model, rows, ...options } = body;
  const given = [model, rows].map(forPython).concat(Object.entries(options).map(([name, value]) => `${name}=${forPython(value)}`));
  const client = `client = Client(${forPython(url)})${session.needs_key ? "  # the key is in BUNRUI_API_KEY" : ""}`;
  const python = `from bunrui.client import Client\n\n${client}\nprint(client.${route}(${given.join(", ")}))`;
  return h("div.pair", snippet("curl", curl), snippet("Python", python));
}

function snippet(title, code) {
  const text = h("pre", { tabIndex: 0, ariaLabel: title }, code);
  const copy = action("button", `Copy ${title}`, async () => {
    // Browsers offer the clipboard only on localhost and over TLS.
    if (navigator.clipboard) await navigator.clipboard.writeText(code);
    else getSelection().selectAllChildren(text);
    fill(copy, navigator.clipboard ? "Copied" : "Selected");
  });
  return h("div.stack", text, h("div", copy));
}

// The public API. The key lives only as long as the tab.

// Every URL here is relative, so the page's own must be the API's root, with its last slash.
history.replaceState(null, "", new URL(`../${location.search}${location.hash}`, import.meta.url));

const KEY = "bunrui-key";
const SCOPES = ["predict", "outcomes", "train", "admin"];
export const session = { needs_key: false, scope: null };

export const may = (scope) => SCOPES.indexOf(session.scope) >= SCOPES.indexOf(scope);

/** A template tag that keeps each value to one segment of a path. */
export const path = (texts, ...values) => String.raw({ raw: texts }, ...values.map(encodeURIComponent));

export async function signIn(key = sessionStorage.getItem(KEY)) {
  if (key && /^[ -~]+$/.test(key)) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  Object.assign(session, await ask("GET", "access"));
}

/** A problem document, or a job's `error`, as something to throw or show. */
export const asError = ({ detail, code, errors, status }) => Object.assign(new Error(detail), { code, errors, status });

/** Whether a request that failed so may have been carried out, and may work if it is sent again. */
export const isOutage = ({ code, status, name }) => code === "unreachable" || name === "TypeError" || [502, 503, 504].includes(status);

export async function send(method, url, { json, form, accept, idempotencyKey, signal } = {}) {
  const headers = new Headers(accept && { Accept: accept });
  if (sessionStorage.getItem(KEY)) headers.set("Authorization", `Bearer ${sessionStorage.getItem(KEY)}`);
  if (json) headers.set("Content-Type", "application/json");
  if (idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
  const body = form ? await asForm(form) : json && JSON.stringify(json);
  const response = await fetch(url, { method, headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : asError({ detail: "The server cannot be reached.", code: "unreachable" });
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const problem = await response.json().catch(() => ({}));
  throw asError({ detail: `The server answered ${response.status}.`, ...problem, status: response.status });
}

export const ask = async (...request) => (await send(...request)).json();
export const get = (url, signal) => ask("GET", url, { signal });

async function asForm(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value == null || value === "") continue;
    const files = [value].flat().filter((part) => part instanceof File);
    for (const file of files) form.append(name, await readable(file));
    if (!files.length) form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  return form;
}

/** A browser will not send a file that was saved after it was chosen, and would blame the network. */
async function readable(file) {
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("The file has changed or moved since you chose it; choose it again.");
  });
  return file;
}

let methods;
export const catalogue = async () => (methods ??= await get("algorithms"));

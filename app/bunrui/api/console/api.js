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

export async function send(method, url, { json, form, accept, signal } = {}) {
  const headers = new Headers(accept && { Accept: accept });
  if (sessionStorage.getItem(KEY)) headers.set("Authorization", `Bearer ${sessionStorage.getItem(KEY)}`);
  if (json) headers.set("Content-Type", "application/json");
  const body = form ? asForm(form) : json && JSON.stringify(json);
  const response = await fetch(url, { method, headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.detail ?? `The server answered ${response.status}.`), { code: problem.code });
}

export const ask = async (...request) => (await send(...request)).json();
export const get = (url, signal) => ask("GET", url, { signal });

function asForm(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value == null || value === "") continue;
    form.set(name, value instanceof File || typeof value === "string" ? value : JSON.stringify(value));
  }
  return form;
}

/** Reports each state of a job, and resolves to the last. EventSource could not send the key. */
export async function follow(job, report, signal) {
  while (["queued", "running"].includes(job.status)) {
    const response = await send("GET", path`jobs/${job.id}/events`, { signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let pending = "";
    for (let piece; !(piece = await reader.read()).done; ) {
      const events = (pending + piece.value).split("\n\n");
      pending = events.pop();
      for (const event of events) if (event.startsWith("data:")) report((job = JSON.parse(event.slice(5))));
    }
  }
  return job;
}

let methods;
export const catalogue = async () => (methods ??= await get("algorithms"));

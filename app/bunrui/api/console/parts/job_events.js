// Follows one job to its end, through any lost connections. EventSource could not send the key.

import { isOutage, path, send } from "../api.js";

/** The server sends something every ten seconds. */
const LONGEST_SILENCE = 30_000;
const [FIRST_PAUSE, LONGEST_PAUSE] = [500, 10_000];

export const isUnfinished = ({ status }) => ["queued", "running"].includes(status);
export const reconnectNow = () => dispatchEvent(new Event("reconnect"));
addEventListener("online", reconnectNow);

/** Calls `report(job, connected)` at each change, and resolves to the job's last state. */
export async function follow(job, report, signal) {
  for (let pause = FIRST_PAUSE; isUnfinished(job); pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    try {
      await listen(job.id, signal, (now) => {
        pause = FIRST_PAUSE;
        report((job = now), true);
      });
    } catch (error) {
      if (signal?.aborted || !(isOutage(error) || error.name === "AbortError")) throw error;
    }
    if (!isUnfinished(job)) break;
    report(job, false);
    await new Promise((resolve) => {
      addEventListener("reconnect", resolve, { once: true, signal: AbortSignal.timeout(pause) });
      setTimeout(resolve, pause);
    });
  }
  return job;
}

async function listen(id, signal, report) {
  const silence = new AbortController();
  const patience = () => setTimeout(() => silence.abort(), LONGEST_SILENCE);
  let [timer, pending] = [patience(), ""];
  try {
    const response = await send("GET", path`jobs/${id}/events`, { signal: AbortSignal.any([silence.signal, signal].filter(Boolean)) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece; !(piece = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = patience();
      const events = (pending + piece.value).split("\n\n");
      pending = events.pop();
      for (const event of events) if (event.startsWith("data:")) report(JSON.parse(event.slice(5)));
    }
  } finally {
    clearTimeout(timer);
  }
}

// The Train button. However often the connection fails, one request makes one job.

import { ask, isOutage } from "../api.js";
import { fill, h } from "../dom.js";
import { failure, loading } from "../widgets.js";
import { jobOutcome, jobProgress } from "./job.js";
import { reconnectNow } from "./job_events.js";
import { openNewVersion } from "./promotion.js";

const UNANSWERED = "The connection was lost. Press Train again: if the training has started, you will rejoin it.";

// randomUUID is only there on localhost and over TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** `request` resolves to the form's fields. `forget` clears a refusal that a change has outdated. */
export function training(request, signal) {
  const [button, outcome] = [h("button.primary", "Train"), h("div.stack", { ariaLive: "polite" })];
  let [busy, unanswered] = [false, null];

  async function submit() {
    const form = await request();
    const text = JSON.stringify([form, form.file.name, form.file.size, form.file.lastModified]);
    if (unanswered?.text !== text) unanswered = { text, key: newKey() };
    try {
      const job = await ask("POST", "train", { form: { ...form, wait: 0 }, idempotencyKey: unanswered.key });
      unanswered = null;
      return job;
    } catch (error) {
      if (!isOutage(error)) unanswered = null;
      throw isOutage(error) && !error.status ? new Error(UNANSWERED) : error;
    }
  }

  async function start() {
    if (busy) return reconnectNow();
    busy = true;
    button.ariaBusy = "true";
    fill(outcome, loading("Sending the file…"));
    try {
      const { element, ended } = jobProgress(await submit(), signal, (connected) => (button.ariaBusy = String(connected)));
      fill(outcome, element);
      outcome.scrollIntoView({ block: "nearest" });
      const job = await ended;
      fill(outcome, jobOutcome(job));
      if (job.model && outcome.isConnected) openNewVersion(job.model, job.promotion);
    } catch (error) {
      fill(outcome, failure(error));
    }
    outcome.scrollIntoView({ block: "nearest" });
    busy = false;
    button.ariaBusy = "false";
  }
  return { element: [h("div", button), outcome], start, forget: () => busy || fill(outcome) };
}

import { follow, path, send } from "../api.js";
import { fill, h } from "../dom.js";
import { action } from "../widgets.js";

/** A live progress bar with a way to cancel. `ended` resolves to the job's last state. */
export function jobProgress(job, signal) {
  const [bar, stage] = [h("progress", { max: 1, ariaLabel: "Progress" }), h("span.muted", { role: "status" })];
  const report = (now) => {
    bar.value = now.progress;
    fill(stage, now.stage ?? now.status);
  };
  report(job);
  const cancel = action("button", "Cancel", () => send("POST", path`jobs/${job.id}/cancel`));
  return { element: h("div.row", h("strong.name", job.name), bar, stage, cancel), ended: follow(job, report, signal) };
}

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { modelName } from "../parts/model_name.js";
import { openNewVersion, promotionChoice } from "../parts/promotion.js";
import { card, dropZone, failure, fieldFor, heading, loading } from "../widgets.js";

export async function importPage(signal) {
  const [name, promotion] = [modelName(), promotionChoice({ compares: false })];
  const features = h("input", { type: "number", min: 1, placeholder: "detect" });
  const [start, outcome] = [h("button.primary", "Import"), h("div.stack", { ariaLive: "polite" })];
  let files;
  const take = (...chosen) => {
    name.suggest((files = chosen)[0]);
    fill(outcome);
    form.hidden = false;
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    fill(outcome, loading("Checking the model…"));
    try {
      const fields = { name: name.read(), features: features.value, promote: promotion.read(), file: files };
      const version = await ask("POST", "models/import", { form: fields });
      if (!signal.aborted) openNewVersion(version, version.promotion);
    } catch (error) {
      fill(outcome, failure(error));
    }
    start.disabled = false;
  };
  const forLibsvm = fieldFor("features", features, "For a LIBSVM model with more than its file shows.");
  const form = h("form.card", { onsubmit, hidden: true }, h("h2", "2. The model"), h("div.fields", name.element, promotion.element, forLibsvm), h("div", start), outcome);
  const formats = "A Bunrui bundle, a scikit-learn model saved with skops, or a LIBSVM model with any range file";
  return [
    heading("Import a model", "One that was trained elsewhere becomes a version here."),
    card("1. The file", dropZone("Drop a model here", formats, take, { multiple: true })),
    form,
  ];
}

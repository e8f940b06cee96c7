import { path, send } from "../api.js";
import { fill, h, save } from "../dom.js";
import { action, card, field, select } from "../widgets.js";

const HOLDS_ROWS = "It holds any training rows that the method predicts from.";
const CHOICES = {
  bundle: ["Bunrui bundle", "format=bundle", "bunrui.zip", `For another Bunrui, or for Python. It predicts exactly alike. ${HOLDS_ROWS}`],
  whole: ["Bunrui bundle, with training rows", "format=bundle&training_rows=true", "bunrui.zip", "An exact copy, with its plots and mistakes. Share it as you would the data."],
  onnx: ["ONNX, float64", "format=onnx", "onnx", `For ONNX Runtime, in any language. ${HOLDS_ROWS}`],
  onnx32: ["ONNX, float32", "format=onnx&dtype=float32", "float32.onnx", `For runtimes without float64. A row near a boundary can change its label. ${HOLDS_ROWS}`],
  libsvm: ["LIBSVM", "format=libsvm", "libsvm.zip", `For svm-predict. ${HOLDS_ROWS}`],
};

export function exportCard({ name, version, algorithm }) {
  const [about, outcome] = [h("small"), h("div.stack", { ariaLive: "polite" })];
  const offered = Object.entries(CHOICES).filter(([key]) => key !== "libsvm" || algorithm === "svm");
  const format = select(offered.map(([key, [title]]) => [key, title]), "bundle", { onchange: () => choose(format.value) });
  function choose(key) {
    format.value = key;
    fill(about, CHOICES[key][3]);
    fill(outcome);
  }
  async function download(key) {
    choose(key);
    const [, query, suffix] = CHOICES[key];
    try {
      const response = await send("GET", `${path`models/${name}/versions/${version}/export`}?${query}`);
      save(await response.blob(), `${name}-${version}.${suffix}`);
    } catch (error) {
      if (error.code !== "unsupported") throw error;
      const other = key === "onnx32" && error.message.includes("float32") ? "onnx" : "bundle";
      const reason = error.message.replace(/; [^;]*$/, ".");
      fill(outcome, h("p.notice.error", { role: "alert" }, reason), h("div", action("button", `Download as ${CHOICES[other][0]}`, () => download(other))));
    }
  }
  choose("bundle");
  return card("Export", field("Format", format, null, about), h("div", action("button", "Download", () => download(format.value))), outcome);
}

import { get, path, send } from "../api.js";
import { h, save } from "../dom.js";
import { count, percent, whole } from "../format.js";
import { action, card, clipped, lazily, table } from "../widgets.js";

const [SHOWN, KEPT] = [6, 1000];

export function mistakesCard({ name, version }, signal) {
  const url = path`models/${name}/versions/${version}/mistakes?limit=${KEPT}`;
  const download = async () => save(await (await send("GET", url, { accept: "text/csv" })).blob(), `${name}-${version}-mistakes.csv`);
  const load = async () => {
    const { items, rows } = await get(url, signal).catch((error) => (error.code === "not_validated" ? {} : Promise.reject(error)));
    if (!items) return h("p.muted", "This version keeps no list of its mistakes. Train it again to get one.");
    if (!items.length) return h("p.muted", `It made none on ${count(rows, "held-out row")}.`);
    const lines = items.slice(0, SHOWN).map((item) => [whole(item.row + 1), clipped(String(item.label)), clipped(String(item.predicted)), percent(item.label_probability)]);
    return [
      h("p.muted", "The rows whose label it found least likely. Check them in your table: often the label is what is wrong."),
      table(["#Row", "Labelled", "It said", "#Chance of the label"], lines),
      h("div.row", action("button", `Download ${items.length < KEPT ? "all" : "the first"} ${whole(items.length)}`, download), h("small", "Rows count from 1 below the header here, and from 0 in the download.")),
    ];
  };
  return card("Mistakes", lazily(h("div.stack"), load));
}

// Which rows are held out to test a model on.

import { fill, h } from "../dom.js";
import { fieldFor, select } from "../widgets.js";

/** Each kind has its name, what it is for, and the columns that it needs. */
const KINDS = {
  auto: ["detect", "Shuffled rows, unless they depend on time or on a group.", []],
  random: ["shuffled rows", "New rows will be of the same groups and the same period.", []],
  time: ["later rows", "It will predict what comes after these rows.", ["order_by"]],
  groups: ["new groups", "It will meet new customers, patients or the like.", ["groups"]],
  both: ["new groups, later", "It will meet new groups, later on.", ["order_by", "groups"]],
};

/** `show` takes a table's summary. */
export function splitChoice() {
  const [kind, about] = [select(Object.entries(KINDS).map(([own, [text]]) => [own, text]), "auto"), h("small")];
  const menus = { order_by: select([], "", { required: true }), groups: select([], "", { required: true }) };
  const fields = Object.fromEntries(Object.entries(menus).map(([name, menu]) => [name, fieldFor(name, menu)]));
  const needed = () => KINDS[kind.value][2];
  const arrange = () => {
    fill(about, KINDS[kind.value][1]);
    for (const name in menus) fields[name].hidden = menus[name].disabled = !needed().includes(name);
  };
  const show = ({ columns, target }) => {
    const names = columns.map(({ name }) => name).filter((name) => name !== target);
    for (const menu of Object.values(menus)) {
      const chosen = names.includes(menu.value) ? menu.value : "";
      fill(menu, [...select([["", "Choose a column…"], ...names]).options]).value = chosen;
    }
  };
  kind.oninput = arrange;
  arrange();
  const columns = (names) => Object.fromEntries(needed().map((name) => [name, menus[name].value]).filter(([, own]) => names.includes(own)));
  const read = () => ({ split: kind.value === "random" ? "random" : null });
  return { element: h("div.fields", fieldFor("split", kind, null, about), Object.values(fields)), show, columns, read };
}

// A form for a method and its parameters, made from the JSON Schemas at /algorithms.

import { fill, h } from "../dom.js";
import { fieldFor, select } from "../widgets.js";

/** `read` gives the algorithm, and only those parameters that the user has set.
 * `showDefaults` takes the numbers that a fit chose for the others. */
export function methodForm(algorithms, kernels, first, { sliders = false, hidden = [] } = {}) {
  const context = { kernels, sliders, hidden: ["type", "random_state", ...hidden] };
  const form = choice("algorithm", algorithms, first, context);
  return { ...form, read: () => (({ type, ...params }) => ({ algorithm: type, params }))(form.read()) };
}

/** One of several methods or kernels, followed by its own parameters. */
function choice(name, methods, first, context) {
  const menu = select([...(first ? [] : [["", "none"]]), ...methods.map(({ name }) => name)], first ?? "");
  const [summary, own] = [h("small"), h("div.fields")];
  let controls;
  const show = () => {
    const method = methods.find(({ name }) => name === menu.value);
    const schemas = Object.entries(method?.params.properties ?? {}).filter(([name]) => !context.hidden.includes(name));
    controls = schemas.map(([name, schema]) => [name, control(name, schema, context)]);
    fill(summary, method?.summary.replaceAll("`", ""));
    fill(own, controls.map(([, { element }]) => element));
  };
  menu.addEventListener("input", show);
  show();
  const read = () => {
    const given = controls.map(([name, { read }]) => [name, read()]).filter(([, value]) => value !== undefined);
    return menu.value ? { type: menu.value, ...Object.fromEntries(given) } : undefined;
  };
  const showDefaults = (values) => controls.forEach(([own, { showDefault }]) => own in values && showDefault?.(values[own]));
  return { element: h("div.fields", fieldFor(name, menu, null, summary), own), read, showDefaults };
}

function control(name, schema, context) {
  const options = schema.anyOf ?? [schema];
  if (options.some((option) => option.discriminator)) return choice(name, context.kernels, schema.default?.type, context);
  const made = (input, read, ...more) => ({ element: fieldFor(name, input, schema.description, more), read });
  if (schema.type === "boolean") {
    const box = h("input", { type: "checkbox", checked: schema.default });
    return made(box, () => (box.checked === schema.default ? undefined : box.checked));
  }
  if (schema.enum) {
    const menu = select(schema.enum, schema.default);
    return made(menu, () => (menu.value === schema.default ? undefined : menu.value));
  }
  const shown = typeof schema.default === "string" ? schema.default : JSON.stringify(schema.default);
  const input = h("input", { placeholder: schema.default == null ? "default" : shown, spellcheck: false });
  const numeric = options.find(({ type }) => type === "number" || type === "integer");
  const takesLists = options.every(({ type }) => type === "array" || type === "null");
  const range = context.sliders && numeric && slider(name, input, numeric, schema.default);
  const showDefault = (value) => {
    if (!range || input.value !== "" || typeof schema.default === "number") return;
    input.placeholder = Number(value.toPrecision(2));
    range.centreOn(value);
  };
  return { ...made(input, () => parsed(input.value.trim(), takesLists), range?.element), showDefault };
}

/** JSON if it is that, and otherwise text, for the server to judge. A list may go without brackets. */
function parsed(text, takesLists) {
  if (text === "") return undefined;
  if (takesLists && !text.startsWith("[")) return text.split(",").map((item) => parsed(item.trim()));
  if (Number.isFinite(Number(text))) return Number(text);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Small whole numbers and shares go in even steps, and the rest by powers of ten. */
function slider(name, input, { type, minimum, maximum = Infinity }, usual) {
  const isShare = maximum === 1 && minimum === 0;
  const start = typeof usual === "number" && usual > 0 ? usual : isShare ? 0 : 1;
  const even = isShare || (type === "integer" && start < 50);
  const middle = Math.log10(start);
  const range = even
    ? { min: minimum ?? 1, max: Math.min(maximum, 25), step: isShare ? 0.05 : 1, value: start }
    : { min: middle - 2, max: Math.min(middle + (type === "integer" ? 1 : 3), Math.log10(maximum)), step: 0.1, value: middle };
  const oninput = ({ target }) => {
    const value = even ? target.valueAsNumber : Number((10 ** target.valueAsNumber).toPrecision(2));
    input.value = type === "integer" ? Math.max(1, Math.round(value)) : value;
  };
  const element = h("input", { type: "range", ...range, ariaLabel: `${name} slider`, oninput });
  input.addEventListener("input", () => {
    if (Number(input.value) > 0) element.value = even ? input.value : Math.log10(input.value);
  });
  const centreOn = (value) => {
    if (!even && value > 0) Object.assign(element, { min: Math.log10(value) - 2, max: Math.log10(value) + 1, value: Math.log10(value) });
  };
  return { element, centreOn };
}

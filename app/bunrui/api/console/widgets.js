import { fill, h, newId } from "./dom.js";
import { fixButtons } from "./fixes.js";
import { explain, LABELS, reworded } from "./wording.js";

const ROWS_IN_VIEW = 14;
const COLUMNS_ON_A_PHONE = 3;

export const card = (title, ...body) => h("section.card", title && h("h2", title), body);
export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);
export const failure = (error) => h("div.notice.error", { role: "alert" }, explained(error));
export const badges = (names) => names.map((name) => h("span.badge", name));
export const clipped = (text) => h("span.clip", { title: text }, text);
export const refresh = () => dispatchEvent(new Event("refresh"));

export function heading(title, subtitle, ...actions) {
  return h("div.heading", h("div", h("h1", title), h("p.muted", subtitle)), h("div.row", actions));
}

/** A message of the API's in the console's words, with any fixes. */
function explained(problem) {
  const { text, fixes } = explain(problem);
  return [text, fixButtons(fixes)];
}

export function warnings(sentences) {
  const all = sentences.map((message) => (typeof message === "string" ? explained({ message }) : message));
  if (all.length < 2) return all.map((content) => h("p.notice.warning", content));
  return h("div.notice.warning", h("ul", all.map((content) => h("li", content))));
}

/** A heading that starts with # is over numbers. On a phone, a wide table's cells carry their headings. */
export function table(headings, rows) {
  const cell = (tag, at, ...content) => h(String(headings[at]).startsWith("#") ? `${tag}.number` : tag, ...content);
  const head = headings.map((text, at) => cell("th", at, typeof text === "string" ? text.replace(/^#/, "") : text));
  const body = rows.map((row) => h("tr", row.map((content, at) => cell("td", at, { "data-heading": head[at]?.textContent }, content))));
  const whole = h(headings.length > COLUMNS_ON_A_PHONE ? "table.wide" : "table", h("thead", h("tr", head)), h("tbody", body));
  if (rows.length <= ROWS_IN_VIEW) return h("div.scroll", { tabIndex: 0 }, whole);
  return h("div", h("div.scroll.long", { tabIndex: 0 }, whole), h("small", `Scroll for all ${rows.length} rows.`));
}

/** Each entry is [name, value, note]. */
export function stats(entries) {
  return h("dl.stats", entries.map(([name, value, note]) => h("div", h("dt", name), h("dd", value, note && h("small", note)))));
}

/** Each entry is [name, value]. A negative value gets the other colour. */
export function bars(entries, format, full = Math.max(...entries.map(([, value]) => Math.abs(value))) || 1) {
  const bar = (value) => h(value < 0 ? "div.bar.against" : "div.bar", { style: { width: `${(100 * Math.abs(value)) / full}%` } });
  return h("div.bars", entries.map(([name, value]) => [h("span.name", String(name)), bar(value), h("span.number", format(value))]));
}

export function field(label, control, help, ...more) {
  control.id = newId();
  const note = help && h("small", { id: newId() }, help.replaceAll("`", ""));
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { htmlFor: control.id }, label), control, more, note);
}

/** The field for one of the API's. Messages call it by the same label, and their fixes can set it. */
export function fieldFor(name, control, help, ...more) {
  control.dataset.control = name;
  return field(LABELS[name] ?? name, control, help, ...more);
}

/** An option is a value, or [value, text]. */
export function select(options, value, properties = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { value, ...properties }, pairs.map(([own, text]) => h("option", { value: own }, text)));
}

/** Shows that `load` is under way, then what it gives, or its error with a way to try again. */
export function lazily(element, load, text) {
  const turn = (element.turn = Symbol());
  fill(element, loading(text));
  const retry = h("div", h("button", { onclick: () => lazily(element, load, text) }, "Try again"));
  load()
    .catch((error) => (error.name === "AbortError" ? [] : [failure(error), retry]))
    .then((content) => element.turn === turn && fill(element, content));
  return element;
}

/** A button that is busy while it acts, and shows any failure in a dialog. */
export function action(selector, text, act) {
  const onclick = async () => {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    await act().catch((error) => error.name === "AbortError" || dialog("That did not work", explain(error).text));
    button.ariaBusy = "false";
  };
  const button = h(selector, { type: "button", onclick }, text);
  return button;
}

/** Resolves to whether the user chose `confirmation`. Without one, it only informs. Leaving the page cancels it. */
export function dialog(title, text, confirmation) {
  const close = (value) => () => box.close(value);
  const buttons = [
    confirmation && h("button.primary", { onclick: close("yes") }, confirmation),
    h("button", { onclick: close(""), autofocus: true }, confirmation ? "Cancel" : "Close"),
  ];
  const box = h("dialog", { ariaLabel: title }, card(title, h("p", typeof text === "string" ? reworded(text) : text), h("div.row", buttons)));
  document.body.append(box);
  box.showModal();
  const cancel = close("");
  addEventListener("hashchange", cancel);
  return new Promise((resolve) => {
    box.onclose = () => {
      removeEventListener("hashchange", cancel);
      box.remove();
      resolve(box.returnValue === "yes");
    };
  });
}

/** `take` gets the file, or with `multiple` each of them. */
export function dropZone(prompt, note, take, { multiple = false } = {}) {
  const choose = (given) => {
    const files = [...given].slice(0, multiple ? Infinity : 1);
    // An input that still holds a file says nothing when the same one is chosen again.
    input.value = "";
    if (!files.length) return;
    fill(chosen, files.map(({ name }) => name).join(", "));
    take(...files);
  };
  const input = h("input", { type: "file", id: newId(), multiple, onchange: () => choose(input.files) });
  const label = h("label", { htmlFor: input.id }, h("strong", prompt), h("span.button", multiple ? "Choose files" : "Choose a file"));
  const chosen = h("span.name");
  const zone = h("div.drop", input, label, chosen, h("small", note));
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    choose(event.dataTransfer.files);
  };
  return zone;
}

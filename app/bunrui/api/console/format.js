export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const fixed = (value) => (value == null ? "–" : value.toFixed(3));
export const whole = (value) => value.toLocaleString("en");
export const count = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Parameters on one line. */
export function settings(params) {
  const brief = (value) => {
    if (typeof value === "number") return String(Number(value.toPrecision(3)));
    if (value.constructor !== Object) return typeof value === "string" ? value : JSON.stringify(value);
    return `(${settings(value)})`;
  };
  return Object.entries(params)
    .filter(([, value]) => value !== null && value !== false)
    .map(([name, value]) => (name === "type" ? value : `${name} ${brief(value)}`))
    .join(", ");
}

export function methodName(version) {
  const kernel = version.params.kernel?.type;
  return kernel ? `${version.algorithm} (${kernel})` : version.algorithm;
}

/** A cost, in whatever unit its owner meant. */
export const amount = (value) => (value == null ? "–" : (Math.abs(value) < 100 ? Number(value.toPrecision(3)) : Math.round(value)).toLocaleString("en", { maximumSignificantDigits: 15 }));
export const quoted = (text) => `“${text}”`;
export const range = (ends, format = percent) => ends.map((end) => format(end)).join(" to ");
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** "a, b and c", or past `most`, "a, b and 7 more". */
export function listed(items, most = 8) {
  const shown = items.length > most ? [...items.slice(0, most - 1), `${whole(items.length - most + 1)} more`] : items;
  return new Intl.ListFormat("en-GB").format(shown.map(String));
}

/** Each metric's name and format. */
export const METRICS = {
  accuracy: ["Accuracy", percent],
  cost: ["Cost a row", amount],
  balanced_accuracy: ["Balanced accuracy", percent],
  f1: ["F1", fixed],
  roc_auc: ["ROC AUC", fixed],
  log_loss: ["Log loss", fixed],
};

/** Labels as people type them: "Yes" is "yes", and "1.0" is 1. */
export function sameLabel(one, other) {
  const [a, b] = [one, other].map((label) => String(label).trim().toLowerCase());
  return a === b || (a !== "" && b !== "" && Number(a) === Number(b));
}

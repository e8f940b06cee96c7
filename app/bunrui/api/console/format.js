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

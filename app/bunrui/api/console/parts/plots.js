import { path, send } from "../api.js";
import { h } from "../dom.js";
import { theme } from "../theme.js";
import { lazily } from "../widgets.js";

export const plot = ({ name, version }, kind, signal) => picture(path`models/${name}/versions/${version}/plots/${kind}`, kind, signal, ` of version ${version}`);

/** Fetched and not linked, because an image's own request cannot carry the key. */
export function picture(url, kind, signal, whose = "") {
  const figure = h("figure.card");
  const load = async () => {
    const response = await send("GET", `${url}${url.includes("?") ? "&" : "?"}theme=${theme()}`, { signal });
    const src = URL.createObjectURL(await response.blob());
    signal.addEventListener("abort", () => URL.revokeObjectURL(src));
    const onclick = () => (button.ariaPressed = String(figure.classList.toggle("large")));
    const image = h("img", { src, alt: `The ${kind} plot${whose}` });
    const button = h("button", { title: "Larger or smaller", onclick }, image);
    return button;
  };
  const draw = () => lazily(figure, load, `Drawing the ${kind} plot…`);
  addEventListener("themechange", draw, { signal });
  return draw();
}

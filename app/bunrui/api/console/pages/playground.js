import { ask, catalogue } from "../api.js";
import { fill, h } from "../dom.js";
import { count, percent } from "../format.js";
import { methodForm } from "../parts/parameters.js";
import { drawPlane, REACH, SIZE } from "../parts/plane.js";
import { POINT_SETS } from "../parts/point_sets.js";
import { card, failure, field, heading, loading } from "../widgets.js";

const MOST_POINTS = 300;
const CLASSES = [["●", "A"], ["▲", "B"], ["■", "C"], ["◆", "D"]];
const ERASER = CLASSES.length;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const RARELY_WANTED = ["class_weight", "prototypes", "initial_weights", "tolerance", "landmarks", "seed"];

export async function playgroundPage(signal) {
  const { algorithms, kernels } = await catalogue();
  const classifiers = algorithms.filter(({ kind, name }) => kind === "classifier" && !["auto", "blend"].includes(name));
  const scene = { ...POINT_SETS.Moons(), cursor: [0, 0], tool: 0 };
  const forms = ["svm", "fisher"].map((first) =>
    methodForm(classifiers, kernels.filter(({ kind }) => kind === "vector"), first, { sliders: true, hidden: RARELY_WANTED }),
  );
  const changed = () => panels.forEach(({ refit }) => refit());
  const panels = forms.map((form) => panel(form, scene, changed, signal));
  const load = (make) => () => {
    Object.assign(scene, make());
    changed();
  };
  const tools = [...CLASSES.map(([mark, name], at) => [h(`span.class-${at}`, { ariaHidden: "true" }, mark), name]), "Erase"].map((content, at) => {
    const onclick = () => tools.forEach((tool, own) => (tool.ariaPressed = String(own === (scene.tool = at))));
    return h("button", { ariaPressed: String(at === 0), onclick }, content);
  });
  changed();
  return [
    heading("Playground", "Click a plane to add a point, or use the arrow keys and Enter. Nothing is stored."),
    card(null, h("div.heading",
      h("div.row", { role: "group", ariaLabel: "What a click does" }, h("span.muted", "Add"), tools),
      h("div.row", h("span.muted", "Load"), Object.entries(POINT_SETS).map(([name, make]) => h("button", { onclick: load(make) }, name))),
    )),
    h("div.pair", panels.map(({ element }) => element)),
  ];
}

function edit(scene, [x, y]) {
  if (scene.tool === ERASER) {
    const distances = scene.points.map((point) => Math.hypot(point[0] - x, point[1] - y));
    const nearest = distances.indexOf(Math.min(...distances));
    if (distances[nearest] < 0.5) for (const list of [scene.points, scene.labels]) list.splice(nearest, 1);
  } else if (scene.points.length < MOST_POINTS) {
    scene.points.push([x, y]);
    scene.labels.push(scene.tool);
  }
}

function panel(form, scene, changed, signal) {
  const canvas = h("canvas", { width: SIZE, height: SIZE, tabIndex: 0, role: "application", ariaLabel: "The plane. Arrow keys move, and Enter adds a point." });
  const [status, replay] = [h("div", { role: "status" }, loading("Starting…")), h("div.stack")];
  const state = { result: null, update: null, busy: false, stale: false };
  const draw = () => drawPlane(canvas, scene, state.result, state.update);

  /** One request at a time. Changes made meanwhile go together in the next. */
  async function refit() {
    draw();
    state.stale = true;
    if (state.busy) return;
    for (state.busy = true; state.stale && !signal.aborted; ) {
      state.stale = false;
      const [result, message] = await fitted(form, scene, signal);
      Object.assign(state, { result, update: null });
      fill(status, message);
      if (result && !state.stale) form.showDefaults(result.defaults);
      fill(replay, result?.updates?.length > 0 && stepper(result.updates, (update) => draw((state.update = update))));
      draw();
    }
    state.busy = false;
  }
  const within = (value) => Math.max(-REACH, Math.min(REACH, value));
  canvas.onclick = ({ offsetX, offsetY }) => {
    scene.cursor = [(2 * offsetX) / canvas.clientWidth - 1, 1 - (2 * offsetY) / canvas.clientHeight].map((at) => within(REACH * at));
    changed(edit(scene, scene.cursor));
  };
  canvas.onkeydown = (event) => {
    if (event.key in STEPS) draw((scene.cursor = scene.cursor.map((at, axis) => within(at + 0.25 * STEPS[event.key][axis]))));
    else if (event.key === "Enter" || event.key === " ") changed(edit(scene, scene.cursor));
    else return;
    event.preventDefault();
  };
  canvas.onfocus = canvas.onblur = draw;
  addEventListener("themechange", draw, { signal });
  let typing;
  form.element.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(refit, target.type === "text" ? 400 : 0);
  });
  return { element: card(null, canvas, status, replay, form.element), refit };
}

async function fitted(form, { points, labels }, signal) {
  if (new Set(labels).size < 2) return [null, h("p.muted", "Add points of two classes to see a boundary.")];
  try {
    const result = await ask("POST", "playground", { json: { points, labels, ...form.read() }, signal });
    const notes = [
      `${percent(result.accuracy)} of ${count(points.length, "point")} right.`,
      result.support_vectors && `Rings mark ${count(result.support_vectors.length, "support vector")}.`,
      result.margin && "The margin is dashed.",
      result.prototypes && "The large shapes are the prototypes.",
      !result.converged && "It stopped before converging.",
      points.length >= MOST_POINTS && "The plane takes no more points.",
    ];
    return [result, h("p", notes.filter(Boolean).join(" "))];
  } catch (error) {
    return [null, failure(error)];
  }
}

/** Steps through the perceptron's updates. Past the last is the finished model. */
function stepper(updates, show) {
  const note = h("small", "The finished model. Go back to see each update.");
  const oninput = () => {
    const update = updates[range.value - 1] ?? null;
    fill(note, update ? `After update ${range.value} of ${updates.length}, for the ringed point.` : "The finished model.");
    show(update);
  };
  const range = h("input", { type: "range", min: 1, max: updates.length + 1, value: updates.length + 1, oninput });
  return field("Update by update", range, null, note);
}

// Draws the playground's plane: regions, boundaries, margins, points and marks.

import { theme } from "../theme.js";

export const REACH = 5;
export const SIZE = 720;
const COLOURS = [[42, 140, 199], [230, 159, 0], [0, 158, 115], [204, 121, 167]];
const CORNERS = [0, 3, 4, 4];
const TURNS = [0, -Math.PI / 2, Math.PI / 4, 0];

const pixel = ([x, y]) => [((x + REACH) * SIZE) / (2 * REACH), ((REACH - y) * SIZE) / (2 * REACH)];

/** With `update`, the perceptron's boundary after that update replaces the final one. */
export function drawPlane(canvas, { points, labels, cursor }, result, update) {
  const pen = canvas.getContext("2d");
  const [paper, ink] = theme() === "dark" ? ["#1b1f27", "#e6e8ec"] : ["#ffffff", "#1d2330"];
  Object.assign(pen, { fillStyle: paper, font: "600 20px system-ui, sans-serif", textAlign: "center" });
  pen.fillRect(0, 0, SIZE, SIZE);
  if (result) pen.drawImage(regions(result, update), 0, 0);
  points.forEach((point, at) => shape(pen, point, labels[at], 7.5, paper));
  Object.assign(pen, { strokeStyle: ink, lineWidth: 2 });
  for (const at of result?.support_vectors ?? []) if (points[at]) ring(pen, points[at], 13);
  if (update && points[update.point]) ring(pen, points[update.point], 18);
  result?.prototypes?.forEach((point, at) => shape(pen, point, result.prototype_classes[at], 17, ink));
  if (result?.direction) {
    const centre = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    arrow(pen, centre, result.mean_difference, "mean difference", [9, 7], ink, paper);
    arrow(pen, centre, result.direction, "Fisher", [], ink, paper);
  }
  if (cursor && canvas.matches(":focus-visible")) {
    Object.assign(pen, { strokeStyle: ink, lineWidth: 2 });
    pen.strokeRect(...pixel(cursor).map((at) => at - 12), 24, 24);
  }
}

const painted = new WeakMap();

function regions(result, update) {
  const owner = update ?? result;
  if (painted.get(result)?.owner === owner && painted.get(result).theme === theme()) return painted.get(result).image;
  const scores = update ? linearScores(update.weights) : result.scores;
  const zones = zonesOf(scores, result.margin ?? Infinity);
  const [pixels, ink] = [new ImageData(SIZE, SIZE), theme() === "dark" ? 230 : 30];
  for (let at = 0; at < zones.length; at++) {
    const [x, y, own] = [at % SIZE, Math.floor(at / SIZE), zones[at]];
    const change = (own ^ zones[x + 2 < SIZE ? at + 2 : at]) | (own ^ zones[y + 2 < SIZE ? at + 2 * SIZE : at]);
    const isLine = change > 1 || (change === 1 && ((x >> 3) + (y >> 3)) % 2);
    const colour = COLOURS[result.classes[own >> 1]];
    for (let channel = 0; channel < 3; channel++) pixels.data[4 * at + channel] = isLine ? ink : colour[channel];
    pixels.data[4 * at + 3] = isLine ? (change > 1 ? 230 : 130) : own & 1 ? 70 : 42;
  }
  const image = new OffscreenCanvas(SIZE, SIZE);
  image.getContext("2d").putImageData(pixels, 0, 0);
  painted.set(result, { owner, theme: theme(), image });
  return image;
}

/** A linear function is exact on a grid of just its four corners. */
function linearScores(weights) {
  const functions = weights.length === 1 ? [weights[0].map((weight) => -weight), weights[0]] : weights;
  return functions.map(([bias, a, b]) => [REACH, -REACH].flatMap((y) => [-REACH, REACH].map((x) => bias + a * x + b * y)));
}

/** For each pixel, twice its class, plus one if it is beyond the margin. */
function zonesOf(scores, margin) {
  const [side, zones] = [Math.sqrt(scores[0].length), new Uint8Array(SIZE * SIZE)];
  for (let at = 0; at < zones.length; at++) {
    const x = ((at % SIZE) * (side - 1)) / SIZE;
    const y = (Math.floor(at / SIZE) * (side - 1)) / SIZE;
    const [corner, right, down] = [Math.floor(y) * side + Math.floor(x), x % 1, y % 1];
    let best = -Infinity;
    for (let position = 0; position < scores.length; position++) {
      const grid = scores[position];
      const above = grid[corner] + right * (grid[corner + 1] - grid[corner]);
      const below = grid[corner + side] + right * (grid[corner + side + 1] - grid[corner + side]);
      const score = above + down * (below - above);
      if (score > best) {
        best = score;
        zones[at] = 2 * position + (score >= margin);
      }
    }
  }
  return zones;
}

function shape(pen, point, label, radius, outline) {
  const [x, y] = pixel(point);
  pen.beginPath();
  if (!CORNERS[label]) pen.arc(x, y, radius, 0, 2 * Math.PI);
  for (let corner = 0; corner < CORNERS[label]; corner++) {
    const angle = TURNS[label] + (2 * Math.PI * corner) / CORNERS[label];
    pen.lineTo(x + 1.3 * radius * Math.cos(angle), y + 1.3 * radius * Math.sin(angle));
  }
  pen.closePath();
  Object.assign(pen, { fillStyle: `rgb(${COLOURS[label]})`, strokeStyle: outline, lineWidth: radius / 5 });
  pen.fill();
  pen.stroke();
}

function ring(pen, point, radius) {
  pen.beginPath();
  pen.arc(...pixel(point), radius, 0, 2 * Math.PI);
  pen.stroke();
}

function arrow(pen, from, [dx, dy], text, dashes, ink, paper) {
  const [[x, y], angle] = [pixel(from), Math.atan2(-dy, dx)];
  const along = (length, turn = 0) => [x + length * Math.cos(angle + turn), y + length * Math.sin(angle + turn)];
  Object.assign(pen, { strokeStyle: ink, fillStyle: ink, lineWidth: 3.5 });
  pen.setLineDash(dashes);
  pen.stroke(new Path2D(`M ${x} ${y} L ${along(180)}`));
  pen.setLineDash([]);
  pen.fill(new Path2D(`M ${along(196)} L ${along(174, 0.05)} L ${along(174, -0.05)} Z`));
  const [left, top] = along(205);
  const place = [Math.min(Math.max(left + 40 * Math.cos(angle), 90), SIZE - 90), top + (Math.sin(angle) > 0.2 ? 22 : -14)];
  Object.assign(pen, { strokeStyle: paper, lineWidth: 5 });
  pen.strokeText(text, ...place);
  pen.fillText(text, ...place);
}

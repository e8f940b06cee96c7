// The playground's ready-made points. They are seeded, so a set always looks the same.

function generate(size, place) {
  let state = 7;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const labels = Array.from({ length: size }, (_, at) => at % 2);
  const points = labels.map((label, at) => place(label, at, normal).map((value) => Math.max(-4.8, Math.min(4.8, value))));
  return { points, labels };
}

export const POINT_SETS = {
  XOR: () =>
    generate(80, (label, at, normal) => {
      const side = at % 4 < 2 ? 2.2 : -2.2;
      return [side + 0.75 * normal(), (label ? -side : side) + 0.75 * normal()];
    }),
  Moons: () =>
    generate(100, (label, at, normal) => {
      const [angle, sign] = [(Math.PI * at) / 99, label ? -1 : 1];
      return [sign * (2.6 * Math.cos(angle) - 1.3) + 0.35 * normal(), sign * (2.8 * Math.sin(angle) - 0.6) + 0.35 * normal()];
    }),
  "Two Gaussians": () =>
    generate(100, (label, _, normal) => {
      const [along, across] = [1.7 * normal(), 0.28 * normal()];
      return [0.8 * along - 0.6 * across + (label ? 1.3 : -1.3), 0.6 * along + 0.8 * across];
    }),
  Clear: () => ({ points: [], labels: [] }),
};

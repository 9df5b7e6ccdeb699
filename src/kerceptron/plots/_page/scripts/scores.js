// The kernels, the lift, and a model's score at any place. The tests hold these formulas to the library's.

function chiTerm(a, b) {
  if (a < 0 || b < 0) return NaN;
  return a + b === 0 ? 0 : (a - b) ** 2 / (a + b);
}

/** Returns base ** degree, several times faster than `**` does. */
function wholePower(base, degree) {
  let power = base;
  for (let i = 1; i < degree; i++) power *= base;
  return power;
}

const KERNEL_FORMULAS = {
  linear: () => (a, b, x, y) => a * x + b * y,
  poly: (k) => (a, b, x, y) => wholePower(k.gamma * (a * x + b * y) + k.coef0, k.degree),
  sigmoid: (k) => (a, b, x, y) => Math.tanh(k.gamma * (a * x + b * y) + k.coef0),
  rbf: (k) => (a, b, x, y) => Math.exp(-k.gamma * ((a - x) * (a - x) + (b - y) * (b - y))),
  laplacian: (k) => (a, b, x, y) => Math.exp(-k.gamma * (Math.abs(a - x) + Math.abs(b - y))),
  chi2: (k) => (a, b, x, y) =>
    Math.exp(-k.gamma * (chiTerm(a + k.shift[0], x + k.shift[0]) + chiTerm(b + k.shift[1], y + k.shift[1]))),
};

/** Gives k((a, b), (x, y)) as a function of four numbers. */
export const kernelOf = (settings) => KERNEL_FORMULAS[settings.name](settings);

export const lifted = ([x, y]) => [x, y, x * x + y * y];

/** Returns the score of (x, y). `weights` is (w₁, w₂, b), or (w₁, w₂, w₃, b) after the lift. */
export const flatScore = (weights, x, y) =>
  weights[0] * x + weights[1] * y + (weights.length > 3 ? weights[2] * (x * x + y * y) : 0) + weights.at(-1);

/** Where a plane in the lifted space meets the bowl, seen from above; null when w₃ = 0. */
export function circleOf([w1, w2, w3, b]) {
  if (w3 === 0) return null;
  const centre = [-w1 / (2 * w3), -w2 / (2 * w3)];
  return { centre, squaredRadius: centre[0] ** 2 + centre[1] ** 2 - b / w3 };
}

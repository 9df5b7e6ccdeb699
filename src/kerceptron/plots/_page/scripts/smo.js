// The soft margin's dual problem, by sequential minimal optimisation (SMO).

const SMO_TOLERANCE = 1e-9;
const MOST_SMO_STEPS = 30000;

/** Returns each row's αᵢ yᵢ as `duals`, the bias, each row's score, and whether the steps converged. */
export function solveMargin(points, signs, kernel, price) {
  const count = points.length;
  const columns = [];
  const column = (row) => {
    const [a, b] = points[row];
    return (columns[row] ??= new Float64Array(count).map((_, t) => kernel(a, b, points[t][0], points[t][1])));
  };
  const diagonal = Float64Array.from(points, (point) => kernel(...point, ...point));
  const floors = Float64Array.from(signs, (y) => Math.min(0, y * price));
  const ceilings = floors.map((floor) => floor + price);
  const duals = new Float64Array(count);
  const gradient = Float64Array.from(signs); // Also the bias that would put each row on its edge of the margin.

  for (let step = 0; step < MOST_SMO_STEPS; step++) {
    let [rising, falling, bestGain, move] = [0, 0, 0, 0];
    let [high, low] = [-Infinity, Infinity];
    for (let t = 0; t < count; t++) {
      if (gradient[t] <= high || duals[t] >= ceilings[t]) continue;
      high = gradient[t];
      rising = t;
    }
    const first = column(rising);
    for (let t = 0; t < count; t++) {
      if (gradient[t] >= high || duals[t] <= floors[t]) continue;
      const slope = high - gradient[t];
      const reach = slope / Math.max(diagonal[rising] + diagonal[t] - 2 * first[t], 1e-14);
      if (gradient[t] < low) low = gradient[t];
      if (slope * reach <= bestGain) continue;
      bestGain = slope * reach;
      falling = t;
      move = reach;
    }
    if (high - low < SMO_TOLERANCE) break;
    move = Math.min(move, ceilings[rising] - duals[rising], duals[falling] - floors[falling]);
    duals[rising] += move;
    duals[falling] -= move;
    const second = column(falling);
    for (let t = 0; t < count; t++) gradient[t] -= move * (first[t] - second[t]);
  }
  // The bias lies between these two, which meet at the solution.
  const least = Math.max(...gradient.filter((_, t) => duals[t] < ceilings[t]));
  const most = Math.min(...gradient.filter((_, t) => duals[t] > floors[t]));
  const bias = (least + most) / 2;
  const scores = signs.map((y, t) => y - gradient[t] + bias);
  return { duals: [...duals], bias, scores, converged: least - most < 1000 * SMO_TOLERANCE };
}

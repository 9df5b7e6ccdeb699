// What Python recorded, and where a step falls in it. Nothing on this page learns.

export const record = JSON.parse(document.getElementById("record").textContent);

/** Step 0 is the start, step n shows update n, and one more step gives the verdict. */
export const lastStep = (run) => run.rows.length + 1;

export function momentOf(lesson, run, step) {
  const done = Math.min(step, run.rows.length);
  const ended = step >= lastStep(run) || Boolean(run.widest);
  return { lesson, run, done, ended, missed: step > 0 && !ended ? run.rows[done - 1] : null };
}

export const endOf = (lesson, run) => momentOf(lesson, run, lastStep(run));

/** The rows that a kernel model's score sums over, each with its α. */
export function supportOf({ run, done }) {
  if (run.widest) return new Map(run.widest.support.map((row, i) => [row, run.widest.alphas[i]]));
  const alphas = new Map();
  for (const row of run.rows.slice(0, done)) alphas.set(row, (alphas.get(row) ?? 0) + 1);
  return alphas;
}

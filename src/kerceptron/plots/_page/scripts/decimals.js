// Arithmetic that comes out as it does by hand. In binary, 0.1 + 0.2 − 0.3 is not zero.

export const total = (values) => values.reduce((sum, value) => sum + value, 0);
export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
export const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value) || 0), 0);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const rounded = (value, digits) => Number(value.toPrecision(digits));
export const rangeOf = (values) => [Math.min(...values), Math.max(...values)];

const MOST_DENOMINATOR = 100;

/**
 * Returns a scale that makes these short decimals and simple fractions whole, and a function that applies it.
 * For other values the scale is 1.
 */
export function wholeScale(values) {
  const isWhole = (value) => Math.abs(value - Math.round(value)) <= 1e-15 * Math.abs(value);
  for (let denominator = 1; denominator <= MOST_DENOMINATOR; denominator++) {
    for (let scale = denominator; scale <= 1e8; scale *= 10) {
      if (values.every((value) => isWhole(value * scale)))
        return [scale, (value) => Math.round(value * scale)];
    }
  }
  return [1, (value) => value];
}

/** A sum, or zero if it is only the rounding error of terms whose sizes add up to `size`. */
export const settled = (sum, size) => (Math.abs(sum) <= 1e-14 * size ? 0 : sum);
export const settledTotal = (terms) => settled(total(terms), total(terms.map(Math.abs)));

/** The smallest of … 0.5, 1, 2, 5, 10 … that is at least `size`. */
export function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return rounded(power * [1, 2, 5, 10, 20].find((multiple) => multiple * power >= size), 1);
}

export const snapped = (value, step) => rounded(Math.round(value / step) * step, 14) + 0;

/** Word processors turn a minus sign into any of these dashes. */
export const withPlainMinus = (text) => text.replace(/[−–—‐‑]/g, "-");

/** Returns the number that is written with a decimal point or comma, or NaN. */
export function decimalNumber(text) {
  const plain = withPlainMinus(text.trim()).replace(",", ".");
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

/** Returns the text for a box: 1/3 where the decimals would never end, and otherwise the decimal. */
export function asTyped(value) {
  if (rounded(value, 12) === value) return String(value);
  for (let denominator = 3; denominator <= MOST_DENOMINATOR; denominator++) {
    const numerator = Math.round(value * denominator);
    if (numerator / denominator === value) return `${numerator}/${denominator}`;
  }
  return String(value);
}

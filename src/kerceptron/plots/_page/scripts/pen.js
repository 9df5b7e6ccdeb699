// Strokes that every picture shares. Classes differ in shape as well as in colour: blue against orange.

/** The style sheet's colours, as #rrggbb. They change with the system's dark mode. */
export const COLOURS = {};
const TINTS = {};
const LEAST_SIDE = 100;

export function readColours() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  for (const name of ["positive", "negative", "ink", "faint", "rule", "accent", "paper", "glass"])
    COLOURS[name] = read(name);
  for (const name of ["positive", "negative"]) {
    TINTS[name] = read(`${name}-tint`)
      .match(/\w\w/g)
      .map((pair) => parseInt(pair, 16));
  }
}

export const classColour = (sign) => (sign > 0 ? COLOURS.positive : COLOURS.negative);

/** A blank context whose units are CSS pixels. */
export function blankPen(canvas, width, height) {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  // A canvas in memory fills thousands of small marks faster than one on a weak or emulated GPU.
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = "round";
  return pen;
}

/** `description` is what a screen reader says of the picture. */
export function penFor(canvas, description) {
  // In a hidden frame a canvas has no size. It is drawn again when the frame is shown.
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.max(side, LEAST_SIDE));
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", description);
  return { pen: blankPen(canvas, width, height), width, height };
}

export function trace(pen, paths) {
  pen.beginPath();
  for (const path of paths) path.forEach(([x, y], i) => (i ? pen.lineTo(x, y) : pen.moveTo(x, y)));
}

export function strokePaths(pen, paths, colour, width = 1, dash = []) {
  trace(pen, paths);
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.setLineDash(dash);
  pen.stroke();
  pen.setLineDash([]);
}

export function write(
  pen,
  text,
  [x, y],
  { colour = COLOURS.faint, align = "center", font = "12px", fit } = {},
) {
  pen.font = `${font} system-ui, sans-serif`;
  pen.textAlign = align;
  pen.textBaseline = "middle";
  let shown = text.slice(0, 120);
  while (shown.length > 2 && pen.measureText(shown).width > fit) shown = `${shown.slice(0, -2)}…`;
  pen.strokeStyle = COLOURS.paper;
  pen.lineWidth = 3;
  pen.strokeText(shown, x, y);
  pen.fillStyle = colour;
  pen.fillText(shown, x, y);
}

export function arrow(pen, from, to, colour, width = 2.5, dash = []) {
  if (Math.hypot(to[0] - from[0], to[1] - from[1]) < 1) return;
  const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
  const back = (turn, by) => [to[0] - by * Math.cos(angle + turn), to[1] - by * Math.sin(angle + turn)];
  strokePaths(pen, [[from, back(0, 7)]], colour, width, dash);
  trace(pen, [[to, back(0.4, 6 + 2.6 * width), back(-0.4, 6 + 2.6 * width)]]);
  pen.fillStyle = colour;
  pen.fill();
}

export function ring(pen, [x, y], radius, colour, width = 2.5) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

export function diamond(pen, [x, y]) {
  const path = [0, 1, 2, 3, 4].map((i) => [
    x + 11 * Math.cos((i * Math.PI) / 2),
    y + 11 * Math.sin((i * Math.PI) / 2),
  ]);
  strokePaths(pen, [path], COLOURS.paper, 5);
  strokePaths(pen, [path], COLOURS.ink, 2);
}

export const markSize = (count) => (count > 600 ? 2.2 : count > 30 ? 3.8 : 6);

/** A disc for class +1 and a square for class −1. */
export function mark(pen, [x, y], sign, radius, edge = null) {
  pen.fillStyle = classColour(sign);
  pen.beginPath();
  if (sign > 0) pen.arc(x, y, radius, 0, 2 * Math.PI);
  else pen.rect(x - 0.88 * radius, y - 0.88 * radius, 1.76 * radius, 1.76 * radius);
  pen.fill();
  if (!edge) return;
  pen.strokeStyle = edge;
  pen.lineWidth = 1;
  pen.stroke();
}

/** Paints a square of values: blue above zero and orange below, as opaque as `strength` says. */
export function paintValues(pen, values, strength, [left, top, side], smooth) {
  const count = Math.sqrt(values.length);
  const image = new ImageData(count, count);
  const pixels = image.data;
  values.forEach((value, i) => {
    const tint = value >= 0 ? TINTS.positive : TINTS.negative;
    for (let channel = 0; channel < 3; channel++) pixels[4 * i + channel] = tint[channel];
    pixels[4 * i + 3] = 255 * strength(Math.abs(value));
  });
  const tile = new OffscreenCanvas(count, count);
  tile.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = smooth;
  const inset = smooth ? 0.5 : 0; // A field's samples lie on the frame, and a matrix's cells inside it.
  pen.drawImage(tile, inset, inset, count - 2 * inset, count - 2 * inset, left, top, side, side);
}

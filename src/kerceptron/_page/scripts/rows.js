// A few pasted rows, or a small CSV file, as labelled points.
import { typedNumber } from "./decimals.js";
import { isDrawable, MOST_POINTS } from "./encoding.js";

const MOST_CLASSES = 10;
const MOST_COLUMNS = 200;
const MISSING = /^(|\?|na|n\/a|nan|null)$/i;

/** Names a message in the page's text, and holds the values that go into it. */
export class BadRows extends Error {
  constructor(key, values) {
    super(key);
    this.notice = { key: `rows.${key}`, ...values };
  }
}

const isNumeral = (cell) => !Number.isNaN(typedNumber(cell));
const mayBeThousands = (cell) => /^[-+−]?[1-9]\d{0,2}[,.]\d{3}$/.test(cell);
const quoted = (cell) => cell.slice(0, 30);

function cellsOf(line, separator) {
  const cells = [""];
  line.split('"').forEach((part, i, parts) => {
    const isDoubledQuote = i % 2 === 0 && part === "" && i > 0 && i < parts.length - 1;
    const [first, ...others] = i % 2 ? [part] : isDoubledQuote ? ['"'] : part.split(separator);
    cells[cells.length - 1] += first;
    cells.push(...others.slice(0, MOST_COLUMNS + 1));
  });
  return cells.map((cell) => cell.trim());
}

/** Features may be named 0 and 1, or by years. Then a word above a label of numbers shows the row of names. */
function startsWithNames([first, ...others]) {
  if (!first.cells.slice(0, -1).some(isNumeral)) return true;
  const isWord = ({ cells }) => !isNumeral(cells.at(-1)) && !MISSING.test(cells.at(-1));
  return isWord(first) && !others.some(isWord) && new Set(others.map(({ cells }) => cells.at(-1))).size > 1;
}

/** Returns the columns' names, the rows of cells with their line numbers, and the likeliest three columns. */
export function splitRows(text) {
  const lines = text
    .split(/\r\n?|\n/)
    .map((content, i) => ({ content, line: i + 1 }))
    .filter(({ content }) => /[^\s,;]/.test(content));
  if (!lines.length) throw new BadRows("empty");
  if (lines.length > MOST_POINTS + 1) throw new BadRows("too_many", { most: MOST_POINTS });
  const splits = (separator) => cellsOf(lines[0].content.trim(), separator).length >= 3;
  const separator = ["\t", ";", /, +/, ",", / +/].find(splits) ?? ",";
  const rows = lines.map(({ content, line }) => ({
    line,
    cells: cellsOf(separator === "\t" ? content : content.trim(), separator),
  }));
  const width = rows[0].cells.length;
  if (width < 3 || width > MOST_COLUMNS) throw new BadRows("columns", { count: width, most: MOST_COLUMNS });
  const ragged = rows.find(({ cells }) => cells.length !== width);
  if (ragged) throw new BadRows("ragged", { line: ragged.line, count: ragged.cells.length, width });

  const header = startsWithNames(rows) ? rows.shift().cells : null;
  if (!rows.length) throw new BadRows("no_rows");
  // "1,5,2,5,1" is five whole numbers, or two decimals and a label.
  const isWhole = ({ cells }) => cells.slice(0, -1).every((cell) => /^-?\d+$/.test(cell));
  if (separator === "," && !header && width > 3 && rows.every(isWhole)) throw new BadRows("commas");
  const names = rows[0].cells.map(
    (_, i) => header?.[i] || (width === 3 ? ["x₁", "x₂", "y"][i] : `#${i + 1}`),
  );
  // pandas and R save the rows' numbers as a first column with no name.
  const numeric = [...names.keys()]
    .slice(header?.[0] === "" ? 1 : 0, -1)
    .filter((i) => 2 * rows.filter(({ cells }) => isNumeral(cells[i])).length > rows.length);
  const columns = [...(numeric.length > 1 ? numeric.slice(0, 2) : [0, 1]), width - 1];
  return { names, rows, columns, separator };
}

/** `isContinental` says that the table looks like one from a country where 1.500 is fifteen hundred. */
function numbersIn(rows, column, isContinental) {
  const bad = rows.find(({ cells }) => !isDrawable(typedNumber(cells[column])));
  if (bad) {
    const cell = bad.cells[column];
    throw new BadRows(isNumeral(cell) ? "huge" : "word", { line: bad.line, cell: quoted(cell) });
  }
  const cells = rows.map((row) => row.cells[column]);
  const [commas, dots] = [",", "."].map((mark) => cells.filter((cell) => cell.includes(mark)));
  if (commas.length && (commas.every(mayBeThousands) || dots.length)) {
    throw new BadRows("thousands", { cell: quoted(commas[0]) });
  }
  if (isContinental && dots.length && dots.every(mayBeThousands))
    throw new BadRows("dots", { cell: dots[0] });
  return cells.map(typedNumber);
}

/** `columns` are the places of the two features and the label. The last class in sorted order is +1. */
export function pointsIn({ names, rows: all, separator }, columns) {
  const [first, second, label] = columns;
  const rows = all.filter(({ cells }) => !columns.some((column) => MISSING.test(cells[column])));
  if (!rows.length) throw new BadRows("no_rows");
  if (rows.length > MOST_POINTS) throw new BadRows("too_many", { most: MOST_POINTS });
  const hasCommas = rows.some(({ cells }) => (cells[first] + cells[second]).includes(","));
  const [xs, ys] = [first, second].map((column) => numbersIn(rows, column, hasCommas || separator === ";"));
  const written = rows.map(({ cells }) => cells[label]);
  const isNumbered = written.every(isNumeral);
  const keys = written.map((cell) => (isNumbered ? typedNumber(cell) : cell.toLowerCase()));
  const sorted = [...new Set(keys)].sort((a, b) => (a > b ? 1 : -1));
  const classes = sorted.map((key) => written[keys.indexOf(key)]);
  const facts = { name: quoted(names[label]), count: classes.length, positive: quoted(classes.at(-1)) };
  if (classes.length === 1) throw new BadRows("one_class", facts);
  if (classes.length > MOST_CLASSES) throw new BadRows("many_classes", facts);
  return {
    points: xs.map((x, row) => [x, ys[row]]),
    signs: keys.map((key) => (key === sorted.at(-1) ? 1 : -1)),
    features: [names[first], names[second]],
    classes: [classes.length > 2 ? null : classes[0], classes.at(-1)],
    notices: [
      { key: "rows.read", ...facts, count: rows.length },
      hasCommas && { key: "rows.decimal_commas" },
      rows.length < all.length && { key: "notice.incomplete", count: all.length - rows.length },
      classes.length > 2 && { key: "notice.one_against_rest", ...facts },
    ].filter(Boolean),
  };
}

// A few pasted rows, or a small CSV file, as labelled points.
import { decimalNumber, withPlainMinus } from "./decimals.js";
import { isDrawable, MOST_POINTS } from "./encoding.js";

const MOST_CLASSES = 10;
const MOST_COLUMNS = 200;
const SEPARATORS = ["\t", ";", /, +/, ",", / +/];
const ROW_NUMBERS_NAME = /^(|#|row|fila|id|index|[ií]ndice|obs|n[oº°]\.?)$/i;
const MISSING = /^(|\?|na|n\/a|nan|null)$/i;

/** Names a message in the page's text, and holds the values that go into it. */
export class BadRows extends Error {
  constructor(key, values) {
    super(key);
    this.notice = { key: `rows.${key}`, ...values };
  }
}

const isNumeral = (cell) => !Number.isNaN(decimalNumber(cell));
const mayBeThousands = (cell) => /^[-+−]?[1-9]\d{0,2}[,.]\d{3}$/.test(cell);
const quoted = (cell) => cell.slice(0, 30);

function cellsOf(line, separator) {
  const cells = [""];
  line.split('"').forEach((part, i, parts) => {
    const isDoubledQuote = i % 2 === 0 && part === "" && i > 0 && i < parts.length - 1;
    const isQuoted = i % 2 === 1;
    const text = isDoubledQuote ? '"' : part;
    const [first, ...others] = isQuoted ? [text] : text.split(separator);
    cells[cells.length - 1] += first;
    cells.push(...others.slice(0, MOST_COLUMNS + 1));
  });
  return cells.map((cell) => cell.trim());
}

/** Returns whether the first row holds names. Where features are named by numbers, the label's word shows it. */
function startsWithNames([first, ...others]) {
  if (!first.cells.slice(0, -1).some(isNumeral)) return true;
  const isWord = ({ cells }) => !isNumeral(cells.at(-1)) && !MISSING.test(cells.at(-1));
  return isWord(first) && !others.some(isWord) && new Set(others.map(({ cells }) => cells.at(-1))).size > 1;
}

/** Returns the lines as rows of cells, without the empty cells that a separator at a line's end leaves. */
function splitBy(lines, separator) {
  const rows = lines.map(({ content, line }) => ({
    line,
    cells: cellsOf(separator === "\t" ? content : content.trim(), separator),
  }));
  const filledWidth = ({ cells }) => cells.findLastIndex(Boolean) + 1;
  const width = Math.min(rows[0].cells.length, Math.max(...rows.map(filledWidth)));
  return rows.map((row) => ({ ...row, cells: row.cells.slice(0, Math.max(width, filledWidth(row))) }));
}

/** Returns the first separator that gives every line the same columns, or else the first that splits the top one. */
function separatorOf(lines) {
  const possible = SEPARATORS.filter(
    (separator) => splitBy(lines.slice(0, 2), separator)[0].cells.length >= 3,
  );
  const isEven = (rows) => rows.every(({ cells }) => cells.length === rows[0].cells.length);
  return possible.find((separator) => isEven(splitBy(lines, separator))) ?? possible[0] ?? ",";
}

/** The first column numbers the rows if its name says so, or if it counts them. pandas and R give it no name. */
function startsWithRowNumbers(header, rows) {
  const countsFrom = (first) => rows.every(({ cells }, i) => cells[0] === String(first + i));
  return (
    Boolean(header) && (ROW_NUMBERS_NAME.test(header[0]) || (rows.length > 2 && [0, 1].some(countsFrom)))
  );
}

/** Returns the columns' names, the rows of cells with their line numbers, and the likeliest three columns. */
export function splitRows(text) {
  const lines = text
    .split(/\r\n?|\n/)
    .map((content, i) => ({ content, line: i + 1 }))
    .filter(({ content }) => /[^\s,;]/.test(content));
  if (!lines.length) throw new BadRows("empty");
  if (lines.length > MOST_POINTS + 1) throw new BadRows("too_many", { most: MOST_POINTS });
  const separator = separatorOf(lines);
  const rows = splitBy(lines, separator);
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
  const numeric = [...names.keys()]
    .slice(startsWithRowNumbers(header, rows) ? 1 : 0, -1)
    .filter((i) => 2 * rows.filter(({ cells }) => isNumeral(cells[i])).length > rows.length);
  const columns = [...(numeric.length > 1 ? numeric.slice(0, 2) : [0, 1]), width - 1];
  return { names, rows, columns, separator };
}

/** Returns a column's numbers. `isContinental` says that in this table 1.500 may be fifteen hundred. */
function numbersIn(rows, column, isContinental) {
  const bad = rows.find(({ cells }) => !isDrawable(decimalNumber(cells[column])));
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
  return cells.map(decimalNumber);
}

/** Returns the number that a label stands for, where a bare sign is +1 or −1. NaN for a word. */
function labelNumber(cell) {
  const plain = withPlainMinus(cell);
  return decimalNumber(plain === "+" || plain === "-" ? `${plain}1` : plain);
}

/** Returns the points in these `columns`: two features and a label. Unless one is named, the last class is +1. */
export function pointsIn({ names, rows: all, separator }, columns, positiveName) {
  const [first, second, label] = columns;
  const rows = all
    .map((row, i) => ({ ...row, place: i + 1 }))
    .filter(({ cells }) => !columns.some((column) => MISSING.test(cells[column])));
  if (!rows.length) throw new BadRows("no_rows");
  if (rows.length > MOST_POINTS) throw new BadRows("too_many", { most: MOST_POINTS });
  const hasCommas = rows.some(({ cells }) => (cells[first] + cells[second]).includes(","));
  const [xs, ys] = [first, second].map((column) => numbersIn(rows, column, hasCommas || separator === ";"));
  const written = rows.map(({ cells }) => cells[label]);
  const isNumbered = !written.map(labelNumber).some(Number.isNaN);
  const keys = written.map((cell) => (isNumbered ? labelNumber(cell) : cell.toLowerCase()));
  const sorted = [...new Set(keys)].sort((a, b) => (a > b ? 1 : -1));
  const classes = sorted.map((key) => written[keys.indexOf(key)]);
  const positive = classes.includes(positiveName) ? positiveName : classes.at(-1);
  const others = classes.filter((name) => name !== positive);
  const facts = { name: quoted(names[label]), count: classes.length, positive: quoted(positive) };
  if (classes.length === 1) throw new BadRows("one_class", facts);
  if (classes.length > MOST_CLASSES) throw new BadRows("many_classes", facts);
  return {
    points: xs.map((x, row) => [x, ys[row]]),
    signs: keys.map((key) => (key === sorted[classes.indexOf(positive)] ? 1 : -1)),
    numbers: rows.map((row) => row.place),
    omitted: all.length - rows.length,
    features: [names[first], names[second]],
    classes: [others.length > 1 ? null : others[0], positive],
    allClasses: classes,
    notices: [
      {
        key: "rows.read",
        ...facts,
        count: rows.length,
        first: quoted(names[first]),
        second: quoted(names[second]),
      },
      hasCommas && { key: "rows.decimal_commas" },
      classes.length > 2 && { key: "notice.one_against_rest", ...facts },
    ].filter(Boolean),
  };
}

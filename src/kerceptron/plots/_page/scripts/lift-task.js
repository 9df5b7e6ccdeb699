// Practice on the trick itself: lift two points by hand, and find that φ(x)·φ(x′) is the kernel's number.
import { kernelBlank, kernelWorking, raisedTo, upperTriangle } from "./by-hand.js";
import { dot, rounded } from "./decimals.js";
import { element, table, tableRow } from "./dom.js";
import { typedNumber } from "./expression.js";
import { kernelSummary } from "./kernel-view.js";
import { answerBox, decimalsFor, labelledBoxes, markBlanks, questionPart } from "./marking.js";
import { equation, paragraph, result } from "./update.js";
import { factor, math, number, say, subscript, vector } from "./words.js";

const MOST_COORDINATES = 10;

const factorial = (count) => (count ? count * factorial(count - 1) : 1);

/**
 * Returns the coordinates of the polynomial's lift. Expanding (γ x₁x′₁ + γ x₂x′₂ + c₀)ᵈ gives terms of the form
 * weight·(x₁x′₁)ⁱ·(x₂x′₂)ʲ, and each point takes half of one: √weight·x₁ⁱ·x₂ʲ.
 */
function polynomialLift({ gamma, coef0, degree }) {
  const coordinates = [];
  for (let order = degree; order >= 0; order--) {
    for (let i = order; i >= 0; i--) {
      const ways = factorial(degree) / (factorial(i) * factorial(order - i) * factorial(degree - order));
      const weight = ways * gamma ** order * coef0 ** (degree - order);
      if (weight > 0) coordinates.push({ weight, i, j: order - i });
    }
  }
  return coordinates;
}

const monomial = ({ i, j }, [x1, x2]) => x1 ** i * x2 ** j;
const liftedValue = (coordinate, point) => Math.sqrt(coordinate.weight) * monomial(coordinate, point);

function coordinateText({ weight, i, j }) {
  const root = Math.sqrt(weight);
  const factors = [];
  if (weight !== 1)
    factors.push(rounded(root, 6) === rounded(root, 14) ? number(root) : `√${number(weight, 11)}`);
  if (i) factors.push(`x₁${raisedTo(i)}`);
  if (j) factors.push(`x₂${raisedTo(j)}`);
  return factors.join("·") || "1";
}

function coordinateBlank(name, coordinate, point, otherPoint) {
  const { weight, i, j } = coordinate;
  const [root, product] = [Math.sqrt(weight), monomial(coordinate, point)];
  const slips = [
    ["no_factor", product],
    ["no_root", weight * product],
    ["power_times", root * (i * point[0] || 1) * (j * point[1] || 1)],
    ["no_power", root * monomial({ i: Math.min(i, 1), j: Math.min(j, 1) }, point)],
    ["signs", -root * product],
    ["other_point", liftedValue(coordinate, otherPoint)],
  ];
  return { name, right: root * product, slips, hint: "coordinate" };
}

function productBlank(coordinates, p, q) {
  const productOf = (valueOf) =>
    dot(...[p, q].map((point) => coordinates.map((each) => valueOf(each, point))));
  const slips = [
    ["not_lifted", dot(p, q)],
    ["root_twice", productOf(monomial)],
    ["root_twice", productOf((each, point) => each.weight ** 0.25 * monomial(each, point))],
  ];
  return { name: "φ(x)·φ(x′)", right: productOf(liftedValue), slips, hint: "product" };
}

/** `lifts` holds the blanks of φ(x) and of φ(x′). */
function liftTable(coordinates, lifts, cellOf) {
  const rows = coordinates.map((coordinate, place) =>
    tableRow({}, [
      math(`φ${subscript(place + 1)} = ${coordinateText(coordinate)}`),
      ...lifts.map((lift) => cellOf(lift[place])),
    ]),
  );
  return element(
    "div",
    { class: "matrix scrolls" },
    table([say("phi.coordinate"), math("φ(x)"), math("φ(x′)")], rows),
  );
}

const pairsOf = ({ points }) => upperTriangle(points.length).filter(([i, j]) => i < j);

function liftQuestion(lesson, rows, coordinates) {
  const kernel = lesson.kernels.poly;
  const [p, q] = rows.map((row) => lesson.points[row]);
  const liftOf = (symbol, point, otherPoint) =>
    coordinates.map((each, place) =>
      coordinateBlank(`φ${subscript(place + 1)}(${symbol})`, each, point, otherPoint),
    );
  const lifts = [liftOf("x", p, q), liftOf("x′", q, p)];
  const [product, direct] = [productBlank(coordinates, p, q), kernelBlank("k(x, x′)", kernel, p, q)];
  const decimals = Math.max(
    decimalsFor(lifts.flat().map((blank) => blank.right)),
    decimalsFor([direct.right]),
  );
  const [first, second] = rows.map((row) => lesson.numbers[row]);
  const heading = () => [
    element("h2", {}, say("phi.title", { first, second })),
    element("p", {}, kernelSummary({ kernel })),
    equation(`x = ${vector(p)},  x′ = ${vector(q)}`),
  ];
  return {
    form: () => [
      heading(),
      questionPart(
        "phi.lift",
        {},
        liftTable(coordinates, lifts, answerBox),
        paragraph("phi.how", { decimals }, "quiet"),
      ),
      questionPart("phi.multiply", { class: "boxes" }, labelledBoxes([product])),
      questionPart("phi.direct", { class: "boxes" }, labelledBoxes([direct])),
    ],
    mark(answers) {
      const markAll = (blanks) =>
        markBlanks(
          blanks.map((blank) => ({ ...blank, tolerance: 10 ** -decimals })),
          answers,
        );
      // Rounded coordinates that are right give a product that is a little off.
      const typed = lifts.map((lift) => lift.map(({ name }) => typedNumber(answers[name] ?? "")));
      const also = markAll(lifts.flat()) ? [] : [dot(...typed)];
      return markAll([...lifts.flat(), { ...product, also }, direct]);
    },
    working() {
      const terms = lifts[0].map((blank, place) => `${factor(blank.right)}·${factor(lifts[1][place].right)}`);
      return [
        heading(),
        liftTable(coordinates, lifts, (blank) => number(blank.right)),
        equation(`${product.name} = ${terms.join(" + ")} = `, result("product", number(direct.right))),
        equation(`${direct.name} = ${kernelWorking(kernel, p, q)}`, result("k", number(direct.right))),
        paragraph("phi.same", { count: coordinates.length }),
      ];
    },
  };
}

export const liftTask = {
  runs: () => [],
  kernels: () => ["poly"],
  pageCount: (lesson) => pairsOf(lesson).length,
  ask(lesson, step) {
    const coordinates = polynomialLift(lesson.kernels.poly);
    if (coordinates.length > MOST_COORDINATES) {
      return { working: () => paragraph("phi.too_long", { count: coordinates.length }, "note") };
    }
    const pairs = pairsOf(lesson);
    return { ...liftQuestion(lesson, pairs[step], coordinates), hasNext: step + 1 < pairs.length };
  },
};

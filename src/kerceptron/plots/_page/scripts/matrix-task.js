// Practice on the kernel matrix: the student fills in its upper triangle.
import { kernelBlank, kernelWorking, matrixTable, upperTriangle } from "./by-hand.js";
import { element } from "./dom.js";
import { kernelSummary } from "./kernel-view.js";
import { answerBox, decimalsFor, markBlanks } from "./marking.js";
import { state } from "./state.js";
import { equation, paragraph, result } from "./update.js";
import { number, say, subscript, vector } from "./words.js";

export const matrixTask = {
  runs: () => [],
  kernels: () => [state.kernel],
  pageCount: () => 1,
  ask(lesson) {
    const { points, numbers } = lesson;
    const kernel = lesson.kernels[state.kernel];
    const cells = upperTriangle(points.length).map(([i, j]) => {
      const name = `k${subscript(numbers[i])}${numbers.at(-1) > 9 ? "," : ""}${subscript(numbers[j])}`;
      return { i, j, ...kernelBlank(name, kernel, points[i], points[j]) };
    });
    const decimals = decimalsFor(cells.map((cell) => cell.right));
    const otherCells = cells.map((cell) => ["other_cell", cell.right]);
    const blanks = cells.map((cell) => ({
      ...cell,
      tolerance: 10 ** -decimals,
      slips: [...cell.slips, ...otherCells],
    }));
    const blankAt = (i, j) =>
      blanks.find((blank) => blank.i === Math.min(i, j) && blank.j === Math.max(i, j));
    const boxOrMirror = (i, j) =>
      i <= j
        ? answerBox(blankAt(i, j))
        : element("span", { class: "quiet", "data-mirrors": blankAt(i, j).name });
    const listed = points.map((point, row) =>
      element("span", {}, `${say("table.row")} ${numbers[row]}: ${vector(point)}`),
    );
    const heading = (key) => [
      element("h2", {}, say(key)),
      element("p", {}, kernelSummary({ kernel })),
      element("p", { class: "listed" }, listed),
    ];
    return {
      form: () => [
        heading("matrix.fill"),
        matrixTable(lesson, boxOrMirror),
        paragraph("matrix.how", { decimals }, "quiet"),
      ],
      mark: (answers) => markBlanks(blanks, answers),
      working: () => [
        heading("matrix.title"),
        matrixTable(lesson, (i, j) => number(blankAt(i, j).right)),
        blanks.map(({ name, i, j, right }) =>
          equation(`${name} = ${kernelWorking(kernel, points[i], points[j])}`, result("k", number(right))),
        ),
      ],
    };
  },
};

// The box for pasted rows or a link, the file chooser, and the choice of columns in a wide table.
import { addressIn } from "./address.js";
import { byId, element, fill, onClick } from "./dom.js";
import { pastePoints } from "./editing.js";
import { openAddress } from "./navigation.js";
import { BadRows, pointsIn, splitRows } from "./rows.js";
import { show } from "./screen.js";

const MOST_BYTES = 1e6;
const UNDECODED = "\ufffd"; // What the browser puts for a byte that is not UTF-8.
const columnMenus = () => [...byId("columns").querySelectorAll("select:not(#positive-class)")];
let pasted = null;

function orExplain(work) {
  try {
    work();
  } catch (error) {
    if (!(error instanceof BadRows)) throw error;
    show({}, { message: [error.notice, { key: "rows.kept" }] });
  }
}

/** Without `chosenPositive`, the last class is +1. */
function useColumns(chosenPositive) {
  const columns = columnMenus().map((menu) => menu.selectedIndex);
  const read = pointsIn(pasted, columns, chosenPositive);
  fill(
    "positive-class",
    read.allClasses.map((value) => element("option", { value }, value.slice(0, 40))),
  );
  byId("positive-class").value = read.classes[1];
  pastePoints(read, read.notices);
}

function onMenu({ target }) {
  // The choice of a class belongs to one label column of one table.
  const isNewLabel = target === columnMenus().at(-1);
  orExplain(() => useColumns(isNewLabel ? null : byId("positive-class").value));
}

function useText(text) {
  if (text.length > MOST_BYTES) throw new BadRows("too_large");
  const address = addressIn(text);
  if (address) return openAddress(address, { push: true });
  pasted = splitRows(text);
  columnMenus().forEach((menu, i) => {
    menu.replaceChildren(...pasted.names.map((name) => element("option", {}, name.slice(0, 40))));
    menu.selectedIndex = pasted.columns[i];
  });
  fill("positive-class");
  byId("columns").hidden = false;
  useColumns();
}

async function useFile({ target }) {
  const [file] = target.files;
  if (!file) return;
  const text = file.size <= MOST_BYTES && (await file.text().catch(() => "\0"));
  target.value = ""; // Or the same file, once mended, could not be chosen again.
  orExplain(() => {
    if (text === false) throw new BadRows("too_large");
    if (text.includes("\0") || text.includes(UNDECODED)) throw new BadRows("not_text");
    useText(text);
  });
}

export function listenToRows() {
  onClick({
    "use-rows": () => orExplain(() => useText(byId("pasted").value)),
    "open-file": () => byId("file").click(),
  });
  byId("file").addEventListener("change", useFile);
  byId("columns").addEventListener("change", onMenu);
}

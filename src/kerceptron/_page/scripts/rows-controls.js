// The box for pasted rows or a link, the file chooser, and the choice of columns in a wide table.
import { byId, element, onClick } from "./dom.js";
import { replacePoints } from "./editing.js";
import { openAddress } from "./navigation.js";
import { BadRows, pointsIn, splitRows } from "./rows.js";
import { show } from "./screen.js";
import { UNCHANGED } from "./state.js";

const MOST_BYTES = 1e6;
const UNDECODED = "\ufffd"; // What the browser puts for a byte that is not UTF-8.
const columnMenus = () => [...byId("columns").querySelectorAll("select")];
let pasted = null;

function orExplain(work) {
  try {
    work();
  } catch (error) {
    if (!(error instanceof BadRows)) throw error;
    show({}, { message: [error.notice, { key: "rows.kept" }] });
  }
}

function useColumns() {
  const read = pointsIn(
    pasted,
    columnMenus().map((menu) => menu.selectedIndex),
  );
  replacePoints(read, { ...UNCHANGED, data: "blank" }, read.notices);
}

function useText(text) {
  if (text.length > MOST_BYTES) throw new BadRows("too_large");
  const link = text.trim().match(/^[^#\n]*(#view=\S*)$/);
  if (link) return openAddress(link[1], { push: true });
  pasted = splitRows(text);
  columnMenus().forEach((menu, i) => {
    menu.replaceChildren(...pasted.names.map((name) => element("option", {}, name.slice(0, 40))));
    menu.selectedIndex = pasted.columns[i];
  });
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
  byId("columns").addEventListener("change", () => orExplain(useColumns));
}

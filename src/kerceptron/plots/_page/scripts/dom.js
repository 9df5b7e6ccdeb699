// Building elements. Strings always become text nodes, so a user's label can never be markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

export const fill = (id, ...children) => byId(id).replaceChildren(...present(children));

/** A number, or several, under a name by which a reader's script or a test can find it. */
export const named = (name, text) => element("span", { "data-name": name }, text);

export function table(headings, rows) {
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, heading)),
  );
  return element("table", {}, element("thead", {}, head), element("tbody", {}, rows));
}

export const tableRow = (attributes, cells) =>
  element(
    "tr",
    attributes,
    cells.map((cell) => element("td", {}, cell)),
  );

/** Takes a handler for each element's id. */
export function onClick(handlers) {
  for (const [id, handler] of Object.entries(handlers)) byId(id).addEventListener("click", handler);
}

/** Calls `move` with the pointer's place on the pressed element, until it is let go. */
export function followPointer({ target, pointerId }, move) {
  target.setPointerCapture(pointerId);
  target.onpointermove = (event) => {
    if (event.pointerId === pointerId) move([event.offsetX, event.offsetY]);
  };
  target.onpointerup = target.onpointercancel = () => (target.onpointermove = null);
}

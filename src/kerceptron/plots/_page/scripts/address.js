// The state as an address, and an address as it arrives: wrapped by mail, in a sentence, or cut short.
import { exercise, FIELDS, isChanged, opened, state, UNCHANGED } from "./state.js";

// A sealed address starts with "v=2" and finishes with "end", so a cut anywhere between them shows.
const SEAL_START = "v";
const SEAL_END = "end";

const LINE_BREAK = /\s*[\r\n][>\s]*/g; // With the marks of a quoted reply.
const GAP = /\s|%20|%0A|%0D/gi;
const QUOTE_MARK = />|%3E/gi;
const WORDS_AFTER_END = /([;&]end)[^&\w][^&]*$/;
const CLOSING_PUNCTUATION = /(?:[.,;:!?)\]>"'»”]|%22|%C2%BB|%E2%80%9D)+$/i;

/** Returns the fields of an address, without what mail or a sentence has added. */
function fieldsIn(address) {
  const parts = address.slice(1).replace(LINE_BREAK, "").split("&");
  // The page writes a space as "+", so only names that were written by hand may hold a real one.
  const isByHand = parts[0] !== `${SEAL_START}=2`;
  const mended = (part) => {
    const closed = part.replace(GAP, "");
    if (!closed.startsWith("names=")) return closed.replace(QUOTE_MARK, "");
    return isByHand ? part : closed;
  };
  const joined = parts.map(mended);
  return new URLSearchParams(
    joined.join("&").replace(WORDS_AFTER_END, "$1").replace(CLOSING_PUNCTUATION, ""),
  );
}

function isCutShort(given) {
  if (given.has(SEAL_END) || given.get("points")?.endsWith(SEAL_END)) return false;
  return given.has(SEAL_START);
}

/** Returns the address within a pasted link, or null if the text is not one. */
export function addressIn(text) {
  const start = text.search(/#[\s>]*\w[\w\s>]*=/);
  if (start < 0) return null;
  const [first] = fieldsIn(text.slice(start)).keys();
  return first === SEAL_START || Object.hasOwn(FIELDS, first) ? text.slice(start) : null;
}

/** Returns the state that an address names, and a message if it is damaged. Damage costs no drawing. */
export function readAddress(address) {
  const given = fieldsIn(address);
  const isKnown = (name) => Object.hasOwn(FIELDS, name) || name === SEAL_START || name === SEAL_END;
  const unknown = [...given.keys()].filter((name) => !isKnown(name));
  const damaged = unknown.slice(0, 3).map((name) => name.slice(0, 20));
  const found = {};
  for (const [name, field] of Object.entries(FIELDS)) {
    const fallback = name === "lang" ? state.lang : field.initial;
    const value = given.has(name) ? field.parse(given.get(name)) : fallback;
    if (value === undefined) damaged.push(name);
    found[name] = value ?? fallback;
  }
  let message = null;
  if (isCutShort(given)) {
    Object.assign(found, UNCHANGED); // Half an exercise would pass for the teacher's.
    message = { key: "message.cut" };
  } else if (damaged.length) message = { key: "message.damaged", fields: damaged.join(", ") };
  if (message && state.points && !found.points) Object.assign(found, exercise());
  return { found, message };
}

/** An address that `isShared` names its data and its language, since another copy of the page may open on others. */
export function addressOf(values, isShared = false) {
  const isSealed = isShared || isChanged(values) || values.data === "blank";
  const stated = { data: isShared || values.points, lang: isShared };
  const isShown = (name) => FIELDS[name].always || stated[name] || values[name] !== FIELDS[name].initial;
  const fields = Object.keys(FIELDS).filter(isShown);
  const query = String(new URLSearchParams(fields.map((name) => [name, values[name]])));
  const text = query.replaceAll("%2C", ",").replaceAll("%3B", ";");
  if (!isSealed) return `#${text}`;
  // The points come last, and finish with that word themselves.
  return values.points ? `#${SEAL_START}=2&${text}` : `#${SEAL_START}=2&${text}&${SEAL_END}`;
}

let addressTimer = null;

/** With `push`, the browser's Back button will return to the address before. */
export function writeAddress({ push = false } = {}) {
  clearTimeout(addressTimer);
  addressTimer = null;
  if (location.protocol === "about:") return; // A notebook's frame has no address of its own.
  const address = addressOf(state);
  // The browser keeps this entry through a reload, after which Restore must still know the teacher's exercise.
  const entry = { opened };
  if (push && address !== location.hash) history.pushState(entry, "", address);
  else if (address !== location.hash || !history.state) history.replaceState(entry, "", address);
}

/** For a stream of changes: browsers refuse more than a few new addresses a second. */
export function writeAddressSoon() {
  addressTimer ??= setTimeout(writeAddress, 400);
}

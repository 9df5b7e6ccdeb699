// Following a link or the Back button, and making a link to share.
import { addressOf, readAddress } from "./address.js";
import { byId } from "./dom.js";
import { remember } from "./editing.js";
import { portableExercise } from "./lesson.js";
import { pause } from "./player.js";
import { show } from "./screen.js";
import { FIELDS, opened, state } from "./state.js";

const LONGEST_SAFE_LINK = 4000;

/**
 * Back and Forward set `isReturn`. They go through places, and leave the reader's language alone.
 * At an address that was visited before, `first` is the exercise that the reader started from.
 */
export function openAddress(address, { push = false, isReturn = false, first } = {}) {
  pause();
  if (document.activeElement.matches("[data-number]")) document.activeElement.blur();
  if (state.points) remember();
  const { found, message } = readAddress(address);
  if (first) Object.assign(opened, first);
  else if (!message) for (const name of Object.keys(opened)) opened[name] = found[name];
  show(isReturn ? { ...found, lang: state.lang } : found, { push, message });
}

/** Returns the address of this view's start, without the answer or the tool of whoever shares it. */
function sharedAddress() {
  const step = state.view === "story" ? state.step : 0;
  return addressOf(
    { ...state, ...portableExercise(), step, point: 0, line: "", tool: FIELDS.tool.initial },
    true,
  );
}

async function reachesClipboard(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}

/** The link is also shown, selected, since a frame or a browser may keep the clipboard closed. */
export async function copyLink() {
  pause();
  const page = location.protocol === "about:" ? "" : location.href.split("#")[0];
  const link = page + sharedAddress();
  let key = (await reachesClipboard(link)) ? "message.copied" : "message.copy";
  if (link.length > LONGEST_SAFE_LINK) key = "message.long_link";
  show({}, { message: { key, count: link.length } });
  Object.assign(byId("link"), { hidden: false, value: link }).select();
}

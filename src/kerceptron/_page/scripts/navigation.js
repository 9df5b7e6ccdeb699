// Following an address: the one that the page opens with, the Back button's, or a link's.
import { remember } from "./editing.js";
import { pause } from "./player.js";
import { show } from "./screen.js";
import { readAddress, state } from "./state.js";

export function openAddress(address, options = {}) {
  pause();
  if (state.points) remember();
  const { found, damaged } = readAddress(address);
  const message = damaged.length > 0 && { key: "message.damaged", fields: damaged.join(", ") };
  show(found, { ...options, message });
}

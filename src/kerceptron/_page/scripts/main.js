// Opens the page at the place that its address names.
import { buildControls, listen } from "./controls.js";
import { byId } from "./dom.js";
import { pause } from "./player.js";
import { show } from "./screen.js";
import { readAddress } from "./state.js";

function openAddress(address) {
  pause();
  readAddress(address);
  show();
}

buildControls();
listen();
openAddress(location.hash);
// A run that is playing may write its own address over the new one before this event arrives.
addEventListener("hashchange", (event) => openAddress(new URL(event.newURL).hash));
addEventListener("resize", () => show({}, { streaming: true }));

// In a notebook's frame a link would resolve against the notebook's address, so it is followed here.
byId("story-text").addEventListener("click", (event) => {
  if (!event.target.matches("a")) return;
  event.preventDefault();
  openAddress(event.target.getAttribute("href"));
});

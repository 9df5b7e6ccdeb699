// Opens the page at the place that its address names.
import { buildControls, listen } from "./controls.js";
import { byId } from "./dom.js";
import { listenToDrawing } from "./draw-controls.js";
import { openAddress } from "./navigation.js";
import { readColours } from "./pen.js";
import { listenToPractice } from "./practice-controls.js";
import { listenToRows } from "./rows-controls.js";
import { show } from "./screen.js";
import { buildKernelSettings } from "./settings.js";
import { listenToSettings } from "./settings-controls.js";

function repaint() {
  readColours();
  show({}, { streaming: true });
}

readColours();
buildControls();
buildKernelSettings();
listen();
listenToDrawing();
listenToPractice();
listenToRows();
listenToSettings();
openAddress(location.hash, { first: history.state?.opened });
// A run that is playing may write its own address over the new one before this event arrives.
addEventListener("hashchange", (event) =>
  openAddress(new URL(event.newURL).hash, { first: history.state?.opened, isReturn: Boolean(history.state) }),
);
addEventListener("resize", repaint);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);

// In a notebook's frame a link would resolve against the notebook's address, so it is followed here.
byId("story-text").addEventListener("click", (event) => {
  if (!event.target.matches("a")) return;
  event.preventDefault();
  openAddress(event.target.getAttribute("href"), { push: true });
});

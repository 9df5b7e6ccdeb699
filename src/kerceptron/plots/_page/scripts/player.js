// Play and pause: moves the step on at the chosen speed, and stops at the verdict.
import { writeAddress } from "./address.js";
import { finalStep, show } from "./screen.js";
import { state } from "./state.js";

let frameRequest = null;

function setPlaying(playing) {
  document.body.classList.toggle("playing", playing);
  // A screen reader should read out a step that was asked for, and not every step of a film.
  for (const card of document.querySelectorAll("[aria-live]")) card.ariaLive = playing ? "off" : "polite";
}

export function pause() {
  if (frameRequest === null) return;
  cancelAnimationFrame(frameRequest);
  frameRequest = null;
  setPlaying(false);
  writeAddress();
}

export const canPlay = () => !["story", "practice"].includes(state.view);

export function togglePlay() {
  if (frameRequest !== null) return pause();
  if (state.step === finalStep()) show({ step: 0 });
  let [previous, owed] = [null, 1];
  const advance = (now) => {
    owed += (Math.min(now - (previous ?? now), 250) * state.speed) / 1000;
    previous = now;
    if (owed >= 1) show({ step: state.step + Math.floor(owed) }, { streaming: true });
    owed %= 1;
    if (state.step === finalStep()) pause();
    else frameRequest = requestAnimationFrame(advance);
  };
  setPlaying(true);
  frameRequest = requestAnimationFrame(advance);
}

export function goTo(step, options) {
  pause();
  show({ step }, options);
}

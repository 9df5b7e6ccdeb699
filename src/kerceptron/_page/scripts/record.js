// What Python wrote into the page: the text, and each lesson's points and settings.

export const record = JSON.parse(document.getElementById("record").textContent);

record.lessons.blank = {
  ...record.lessons.few,
  points: [],
  signs: [],
  numbers: [],
  start: [0, 0, 0],
  kernels: null,
};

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

// The worked kernel matrix. No line splits these points, and the polynomial is the plainest one.
record.lessons.three = {
  ...record.lessons.blank,
  points: [
    [1, 2],
    [3, 4],
    [5, 6],
  ],
  signs: [1, -1, 1],
  numbers: [1, 2, 3],
  epochs: 5,
  given: { gamma_poly: 1, degree: 2, coef0_poly: 0 },
};

"""One scene with every run that the page shows of it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kerceptron._replay import examples
from kerceptron._replay.dataset import Dataset, load_dataset
from kerceptron._replay.exercise import Exercise
from kerceptron._replay.kernel_choices import choose_kernels
from kerceptron._replay.recording import Run, record_flat, record_kernel
from kerceptron._replay.scene import Scene, make_scene
from kerceptron._replay.widest import record_widest_kernel, record_widest_line
from kerceptron.features import Lift


@dataclass(frozen=True, eq=False)
class Lesson(Scene):
    rate: float
    tie: str
    runs: dict[str, Run]


def record_lesson(dataset: Dataset, exercise: Exercise, positive: object = None) -> Lesson:
    scene, exercise = make_scene(dataset, positive), exercise.suited_to(dataset.example)
    points, signs = scene.points, scene.signs
    start = exercise.starting_weights(len(dataset.features))
    kernels = choose_kernels(points, dataset.example, exercise)
    runs = {
        "line": record_flat(points, signs, start, exercise),
        "lift": record_flat(Lift().fit_transform(points), signs, np.insert(start, 2, 0), exercise),
        **{name: record_kernel(points, signs, choice, exercise) for name, choice in kernels.items()},
        "margin": record_widest_line(points, signs),
    }
    runs["margin_rbf"] = record_widest_kernel(points, signs, kernels["rbf"], hard=not runs["rbf"].errors)
    return Lesson(**vars(scene), rate=float(exercise.rate), tie=exercise.tie, runs=runs)


@cache
def example_lesson(name: str) -> Lesson:
    return record_lesson(replace(load_dataset(*examples.example(name)), title=None, example=name), Exercise())


def story_lesson() -> Lesson:
    scene = make_scene(load_dataset(examples.STORY_POINTS, examples.STORY_LABELS))
    exercise = Exercise(seed=examples.STORY_SEED)
    run = record_flat(scene.points, scene.signs, exercise.starting_weights(2), exercise)
    return Lesson(**vars(scene), rate=exercise.rate, tie=exercise.tie, runs={"line": run})

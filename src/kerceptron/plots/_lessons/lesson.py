"""What the page needs to compute its runs: labelled points, and the settings of the two rules."""

from dataclasses import replace
from functools import cache
from typing import Any

from kerceptron.plots._lessons import examples
from kerceptron.plots._lessons.dataset import example_dataset, load_dataset
from kerceptron.plots._lessons.exercise import DEFAULT_EPOCHS, Exercise
from kerceptron.plots._lessons.kernel_choices import choose_kernels
from kerceptron.plots._lessons.scene import Scene, make_scene

Lesson = dict[str, Any]


def make_lesson(scene: Scene, exercise: Exercise) -> Lesson:
    """Return the task as the page's scripts read it, with every setting that the exercise leaves open filled in.

    `start` is (w₁, w₂, b). `given` holds those of epochs, γ and degree that the teacher chose. They outlast a
    change of the points, while the others are chosen again to suit them.
    """
    dataset, given = scene.dataset, {name: getattr(exercise, name) for name in ("epochs", "gamma", "degree")}
    kernels = choose_kernels(scene.points, dataset.example, exercise)
    return {
        "points": scene.points,
        "signs": scene.signs,
        "classes": scene.classes,
        "features": scene.features,
        "numbers": dataset.numbers,
        # The page frames the points by itself, since its reader can change them.
        "notices": [notice for notice in scene.notices if notice["key"] != "stretched"],
        "title": dataset.title,
        "start": exercise.starting_weights(len(dataset.features)).tolist(),
        "rate": float(exercise.rate),
        "tie": exercise.tie,
        "epochs": exercise.suited_to(dataset.example).epochs or DEFAULT_EPOCHS,
        "kernels": {name: choice.settings for name, choice in kernels.items()},
        "given": {name: float(value) for name, value in given.items() if value is not None},
    }


@cache
def built_in_lessons() -> dict[str, Lesson]:
    """Return the examples by name, and the story's ten points as "few"."""
    lessons = {name: make_lesson(make_scene(example_dataset(name)), Exercise()) for name in examples.EXAMPLES}
    few = replace(load_dataset(*examples.story()), title=None)
    return {**lessons, "few": make_lesson(make_scene(few), Exercise(seed=examples.STORY_SEED))}

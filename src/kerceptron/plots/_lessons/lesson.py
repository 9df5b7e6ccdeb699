"""What the page needs to compute its runs: labelled points, and the settings of the two rules."""

from dataclasses import dataclass, replace
from functools import cache

from kerceptron.plots._lessons import examples
from kerceptron.plots._lessons.dataset import Dataset, load_dataset
from kerceptron.plots._lessons.exercise import DEFAULT_EPOCHS, Exercise
from kerceptron.plots._lessons.kernel_choices import choose_kernels
from kerceptron.plots._lessons.scene import Scene, make_scene


@dataclass(frozen=True, eq=False)
class Lesson:
    """A task with its settings. `start` is (w₁, w₂, b), and `kernels` holds each kernel's under its name.

    `given` holds those of epochs, γ and degree that the teacher chose. They outlast a change of the points,
    while the others are chosen again to suit them.
    """

    scene: Scene
    start: list[float]
    rate: float
    tie: str
    epochs: int
    kernels: dict[str, dict[str, float]]
    given: dict[str, float]


def make_lesson(dataset: Dataset, exercise: Exercise, positive: object = None) -> Lesson:
    """Return the dataset's task, with every setting that the exercise leaves open filled in."""
    given = {"epochs": exercise.epochs, "gamma": exercise.gamma, "degree": exercise.degree}
    scene, exercise = make_scene(dataset, positive), exercise.suited_to(dataset.example)
    kernels = choose_kernels(scene.points, dataset.example, exercise)
    return Lesson(
        scene,
        exercise.starting_weights(len(dataset.features)).tolist(),
        float(exercise.rate),
        exercise.tie,
        exercise.epochs or DEFAULT_EPOCHS,
        {name: choice.settings for name, choice in kernels.items()},
        {name: float(value) for name, value in given.items() if value is not None},
    )


@cache
def built_in_lessons() -> dict[str, Lesson]:
    """Return the examples by name, and the story's ten points as "few"."""
    lessons = {
        name: make_lesson(
            replace(load_dataset(*examples.example(name)), title=None, example=name), Exercise()
        )
        for name in examples.EXAMPLES
    }
    few = replace(load_dataset(examples.STORY_POINTS, examples.STORY_LABELS), title=None)
    return {**lessons, "few": make_lesson(few, Exercise(seed=examples.STORY_SEED))}

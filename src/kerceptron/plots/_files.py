"""`kerceptron plot`: from a file or an example to a saved picture."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kerceptron._data.reading import ReadOptions
from kerceptron._perceptrons.kernel_perceptron import KernelPerceptron
from kerceptron._perceptrons.perceptron import Perceptron
from kerceptron._runtime import arguments
from kerceptron._runtime.output import atomic_path, check_output
from kerceptron.kernels._resolve import resolve_kernel
from kerceptron.kernels._standard import BY_NAME
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._boundary import draw_kernels, plot_boundary
from kerceptron.plots._curve import held_out_splits, plot_learning_curve
from kerceptron.plots._gif import write_gif
from kerceptron.plots._lessons.dataset import Dataset, load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.scene import make_scene
from kerceptron.plots._lift import draw_lift
from kerceptron.plots._matrices import draw_confusion, plot_kernel_matrix
from kerceptron.plots._page import check_language, notice_text
from kerceptron.plots._words import literal
from kerceptron.svm._max_margin import MaxMarginPerceptron
from kerceptron.tables import evaluate_file
from kerceptron.tables._evaluation.metrics import ClassScores

Options = dict[str, Any]

_MODELS = {"linear": Perceptron, "kernel": KernelPerceptron, "maxmargin": MaxMarginPerceptron}
_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_KERNEL = ("kernel", "gamma", "degree")
_RUN = ("start", "seed", "rate", "tie", "epochs")


def _pipeline(options: Options) -> Pipeline:
    """Return an unfitted scaler and the model that the options name."""
    name = arguments.choice("--model", options.get("model", "maxmargin"), _MODELS)
    kernel = arguments.choice("--kernel", options.get("kernel", "rbf"), BY_NAME)
    settings = {key: options[key] for key in _KERNEL if key in options}
    if name == "linear" and settings:
        raise ValueError(f"--model linear has no kernel, so it takes no --{next(iter(settings))}.")
    scaler = MinMaxScaler(clip=True) if kernel == "chi2" else StandardScaler()
    return make_pipeline(scaler, _MODELS[name](random_state=0, **settings))


def _names(dataset: Dataset) -> np.ndarray:
    return np.array(dataset.classes)[dataset.labels]


def _boundary(dataset: Dataset, options: Options, lang: str) -> Any:
    scene, y = make_scene(dataset), _names(dataset)
    ax = plot_boundary(_pipeline(options).fit(scene.points, y), scene.points, y, lang=lang)
    ax.set(xlabel=literal(scene.features[0]), ylabel=literal(scene.features[1]))
    return ax


def _lift(dataset: Dataset, options: Options, lang: str) -> Any:
    return draw_lift(make_scene(dataset, options.get("positive")), None, lang)[0]


def _matrix(dataset: Dataset, options: Options, lang: str) -> Any:
    scaler, model = (step for _, step in _pipeline(options).steps)
    X = scaler.fit_transform(dataset.X)
    kernel = resolve_kernel(model.kernel, model.gamma, model.degree, model.coef0, X)
    return plot_kernel_matrix(kernel, X, _names(dataset), lang=lang)


def _kernels(dataset: Dataset, options: Options, lang: str) -> Any:
    return draw_kernels(dataset, options.get("positive"), _exercise(options), None, lang).flat[0]


def _curve(dataset: Dataset, options: Options, lang: str) -> Any:
    return plot_learning_curve(_pipeline(options), dataset.X, dataset.labels, lang=lang)


def _confusion(dataset: Dataset, options: Options, lang: str) -> Any:
    splits = held_out_splits(dataset.X, dataset.labels)
    predicted = cross_val_predict(_pipeline(options), dataset.X, dataset.labels, cv=splits)
    return draw_confusion(confusion_matrix(dataset.labels, predicted), dataset.classes, None, lang)


def _exercise(options: Options) -> Exercise:
    return Exercise(**{key: options[key] for key in (*_RUN, "gamma", "degree") if key in options})


class _Kind(NamedTuple):
    draw: Callable[[Dataset, Options, str], Any] | None
    options: tuple[str, ...]
    planar: bool = True


_KINDS = {
    "boundary": _Kind(_boundary, ("model", *_KERNEL)),
    "lift": _Kind(_lift, ("positive",)),
    "matrix": _Kind(_matrix, _KERNEL, planar=False),
    "kernels": _Kind(_kernels, ("positive", "gamma", "degree", "tie", "epochs")),
    "curve": _Kind(_curve, ("model", *_KERNEL), planar=False),
    "confusion": _Kind(_confusion, ("model", *_KERNEL), planar=False),
    "gif": _Kind(None, ("positive", "lift", *_RUN)),
}


def plot_file(
    kind: str,
    data: str,
    output: Path,
    options: Options,
    *,
    features: str | None,
    target: str | None,
    read: ReadOptions,
    lang: str,
) -> list[str]:
    """Save one kind of plot, and return the notices on what was sampled or left out."""
    draw, accepted, planar = _KINDS[arguments.choice("The kind of plot", kind, _KINDS)]
    saved_model = None
    if kind == "confusion" and Path(options.get("model", "")).is_file():
        saved_model, accepted = options["model"], ("model",)
    refused = [name for name in options if name not in accepted]
    if saved_model and features:
        refused.append("features")
    if refused:
        raise ValueError(f"--{refused[0]} does not apply to this {kind} plot. Leave it out.")
    check_language(lang)
    check_output(output, [data, saved_model or data])
    if draw and output.suffix.lower() not in _FORMATS:
        raise ValueError(
            f"The name of the picture must end in one of {', '.join(_FORMATS)}, unlike {output}."
        )
    drawing.matplotlib("pyplot").switch_backend("agg")

    if saved_model:
        report = evaluate_file(saved_model, data, target=target, read=read)
        if not isinstance(report.scores, ClassScores):
            raise ValueError(
                f"{saved_model} predicts a number, so it has no confusion matrix. Try evaluate --report."
            )
        _save(draw_confusion(report.scores.confusion, report.classes, None, lang), output)
        return report.notices
    dataset = load_dataset(data, features=features, target=target, read=read, planar=planar)
    if draw:
        _save(draw(dataset, options, lang), output)
    else:
        write_gif(output, dataset, options.get("positive"), _exercise(options), "lift" in options, lang)
    notices = (
        make_scene(dataset, options.get("positive")).notices if "positive" in accepted else dataset.notices
    )
    return [notice_text(notice, lang) for notice in notices if notice["key"] != "stretched"]


def _save(ax: Any, output: Path) -> None:
    with atomic_path(output) as draft:
        ax.figure.savefig(draft, dpi=130, format=output.suffix[1:].lower())
    drawing.matplotlib("pyplot").close(ax.figure)

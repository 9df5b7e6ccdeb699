"""`kerceptron plot`: from a file or an example to a saved picture."""

from pathlib import Path
from typing import Any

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
from kerceptron.plots._boundary import plot_boundary
from kerceptron.plots._curve import held_out_splits, plot_learning_curve
from kerceptron.plots._lessons.dataset import Dataset, load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.scene import make_scene
from kerceptron.plots._matrices import draw_confusion, plot_kernel_matrix
from kerceptron.plots._page import check_language, notice_text
from kerceptron.plots._runs import draw_kernels, draw_lift, write_gif
from kerceptron.plots._words import literal
from kerceptron.svm._svc import MaxMarginPerceptron
from kerceptron.tables import evaluate_file
from kerceptron.tables._evaluation.metrics import ClassScores

Options = dict[str, Any]

_MODELS = {"linear": Perceptron, "kernel": KernelPerceptron, "maxmargin": MaxMarginPerceptron}
_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_KERNEL = ("kernel", "gamma", "degree")
_RUN = ("start", "seed", "rate", "tie", "epochs")
# The options that each kind of plot takes.
_KINDS = {
    "boundary": ("model", *_KERNEL),
    "lift": ("positive",),
    "matrix": _KERNEL,
    "kernels": ("positive", "gamma", "degree", "tie", "epochs"),
    "curve": ("model", *_KERNEL),
    "confusion": ("model", *_KERNEL),
    "gif": ("positive", "lift", *_RUN),
}


def _pipeline(options: Options) -> Pipeline:
    """Return an unfitted scaler and the model that the options name."""
    name = arguments.choice("--model", options.get("model", "maxmargin"), _MODELS)
    kernel = arguments.choice("--kernel", options.get("kernel", "rbf"), BY_NAME)
    settings = {key: options[key] for key in _KERNEL if key in options}
    if name == "linear" and settings:
        raise ValueError(f"--model linear has no kernel, so it takes no --{next(iter(settings))}.")
    scaler = MinMaxScaler(clip=True) if kernel == "chi2" else StandardScaler()
    return make_pipeline(scaler, _MODELS[name](random_state=0, **settings))


def _draw_model(kind: str, dataset: Dataset, pipeline: Pipeline, lang: str) -> Any:
    """Return the axes of one of the plots that scale the features and name a model or a kernel."""
    X, y, names = dataset.X, dataset.labels, np.array(dataset.classes)[dataset.labels]
    if kind == "boundary":
        scene = make_scene(dataset)
        ax = plot_boundary(pipeline.fit(scene.points, names), scene.points, names, lang=lang)
        ax.set(xlabel=literal(scene.features[0]), ylabel=literal(scene.features[1]))
        return ax
    if kind == "matrix":
        X, model = pipeline[0].fit_transform(X), pipeline[1]
        kernel = resolve_kernel(model.kernel, model.gamma, model.degree, model.coef0, X)
        return plot_kernel_matrix(kernel, X, names, lang=lang)
    if kind == "curve":
        return plot_learning_curve(pipeline, X, y, lang=lang)
    predicted = cross_val_predict(pipeline, X, y, cv=held_out_splits(X, y))
    return draw_confusion(confusion_matrix(y, predicted), dataset.classes, None, lang)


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
    accepted, saved_model = _KINDS[arguments.choice("The kind of plot", kind, _KINDS)], None
    if kind == "confusion" and Path(options.get("model", "")).is_file():
        saved_model, accepted = options["model"], ("model",)
    refused = [name for name in options if name not in accepted]
    if saved_model and features:
        refused.append("features")
    if refused:
        raise ValueError(f"--{refused[0]} does not apply to this {kind} plot. Leave it out.")
    check_language(lang)
    check_output(output, [data, saved_model or data])
    if kind != "gif" and output.suffix.lower() not in _FORMATS:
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
        _save(draw_confusion(report.scores.confusion, report.task.classes, None, lang), output)
        return report.notices
    planar = kind not in ("matrix", "curve", "confusion")
    dataset = load_dataset(data, features=features, target=target, read=read, planar=planar)
    if "positive" not in accepted:
        _save(_draw_model(kind, dataset, _pipeline(options), lang), output)
        return [notice_text(notice, lang) for notice in dataset.notices]
    scene = make_scene(dataset, options.get("positive"))
    exercise = Exercise(**{key: options[key] for key in (*_RUN, "gamma", "degree") if key in options})
    if kind == "gif":
        write_gif(output, scene, exercise, "lift" in options, lang)
    elif kind == "lift":
        _save(draw_lift(scene, None, lang)[0], output)
    else:
        _save(draw_kernels(scene, exercise, None, lang).flat[0], output)
    return [notice_text(notice, lang) for notice in scene.notices if notice["key"] != "stretched"]


def _save(ax: Any, output: Path) -> None:
    with atomic_path(output) as draft:
        ax.figure.savefig(draft, dpi=130, format=output.suffix[1:].lower())
    drawing.matplotlib("pyplot").close(ax.figure)

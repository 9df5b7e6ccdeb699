"""Everything public is a promise. Run this module to record a deliberate addition."""

import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import typer

import kerceptron
from kerceptron._cli.main import app

RECORD = Path(__file__).with_name("public_surface.txt")
# Only the library makes these, so the promise is what docs/api.md lists.
RESULTS = {
    "FitResult": ("model", "report"),
    "TableModel": (
        "predict",
        "predict_proba",
        "classes",
        "estimator",
        "rows",
        "accuracy",
        "predict_interval",
        "effects",
        "task",
        "rmse",
    ),
    "Report": ("accuracy", "notices", "as_dict"),
    "Page": ("save", "html", "notices"),
}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


def own_members(kind):
    if kind.__name__ in RESULTS:
        there = {*dir(kind), *inspect.get_annotations(kind)}
        yield from ((name, getattr(kind, name, None)) for name in RESULTS[kind.__name__] if name in there)
        return
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        # scikit-learn adds the request methods, and they vary with its version.
        hidden = (name.startswith("_") and name != "__call__") or name.endswith("_request")
        if not hidden and owner.__module__.startswith("kerceptron"):
            yield name, getattr(kind, name)


def python_surface():
    public = [
        found.name for found in pkgutil.iter_modules(kerceptron.__path__) if not found.name.startswith("_")
    ]
    for module in (kerceptron, *(import_module(f"kerceptron.{name}") for name in public)):
        for name in module.__all__:
            thing = getattr(module, name)
            # The arguments of what is exported again are scikit-learn's promise, and vary with its version.
            is_ours = name not in RESULTS and thing.__module__.startswith("kerceptron")
            yield f"{module.__name__}.{name}{signature(thing) if is_ours else ''}"
            for member, value in own_members(thing) if inspect.isclass(thing) else ():
                yield f"{module.__name__}.{name}.{member}{signature(value) if inspect.isfunction(value) else ''}"


def command_surface():
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            yield f"kerceptron {name} {' '.join([*parameter.opts, *parameter.secondary_opts])} = {parameter.default}"


def surface():
    return sorted([*python_surface(), *command_surface()])


def test_the_public_surface_is_the_recorded_one():
    assert surface() == RECORD.read_text("utf-8").splitlines()


if __name__ == "__main__":
    RECORD.write_text("\n".join(surface()) + "\n", "utf-8")

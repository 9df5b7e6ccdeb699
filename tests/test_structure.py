"""Rules of the architecture that import-linter cannot check."""

import ast
import inspect
import re
import tomllib
from collections import defaultdict
from importlib import import_module
from itertools import chain
from pathlib import Path

import pytest
from numba.extending import is_jitted

import kerceptron
from kerceptron import features
from kerceptron._core.registry import ESTIMATORS

SOURCE = Path(kerceptron.__file__).parent
CLASSES = [
    *(entry.load() for entry in ESTIMATORS.values()),
    *(getattr(features, name) for name in features.__all__),
]


def nodes_by_layer():
    for path in SOURCE.rglob("*.py"):
        layer = path.relative_to(SOURCE).parts[0]
        yield from ((layer, path, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def test_no_layer_reads_the_private_attributes_of_another():
    owners, reaches = defaultdict(set), []
    for layer, path, node in nodes_by_layer():
        if isinstance(node, ast.ClassDef):
            for member in node.body:
                for target in getattr(member, "targets", [getattr(member, "target", member)]):
                    owners[getattr(target, "id", getattr(target, "name", ""))].add(layer)
        elif isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
            if ast.unparse(node.value) not in ("self", "cls", "super()"):
                reaches.append((node.attr, layer, f"{path.relative_to(SOURCE)}:{node.lineno} {node.attr}"))
            elif isinstance(node.ctx, ast.Store):
                owners[node.attr].add(layer)
    assert "_core" in owners["_fitted"]
    assert [place for name, layer, place in reaches if owners[name] and layer not in owners[name]] == []


def test_no_module_goes_round_the_layers_by_way_of_the_package():
    for layer, path, node in nodes_by_layer():
        if isinstance(node, ast.Import):
            assert "kerceptron" not in [alias.name for alias in node.names], path
        elif isinstance(node, ast.ImportFrom) and node.module == "kerceptron" and layer != "_cli":
            assert not {alias.name for alias in node.names} & set(kerceptron.__all__), path


def test_compiled_code_calls_only_code_of_its_own_folder():
    """The disk cache watches only that folder, so an upgrade of another would leave the old machine code in use."""
    calls = []
    for path in SOURCE.rglob("*.py"):
        if "@compiled" in path.read_text("utf-8"):
            names = vars(import_module(".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)))
            for function in filter(is_jitted, names.values()):
                used = (
                    getattr(names.get(name), "py_func", names.get(name))
                    for name in function.__code__.co_names
                )
                ours = [each for each in used if inspect.isfunction(each) or inspect.ismodule(each)]
                calls += [
                    (Path(inspect.getfile(function.py_func)), Path(inspect.getfile(each))) for each in ours
                ]
    calls = [(caller, callee) for caller, callee in calls if SOURCE in callee.parents]
    assert calls
    assert [(caller, callee) for caller, callee in calls if caller.parent != callee.parent] == []


@pytest.mark.parametrize("cls", CLASSES)
def test_no_class_inherits_through_a_diamond(cls):
    parents = [
        base for kind in cls.__mro__ for base in kind.__bases__ if base.__module__.startswith("kerceptron")
    ]
    assert len(parents) == len(set(parents))


@pytest.mark.parametrize("cls", CLASSES)
def test_help_lists_every_argument(cls):
    listed = re.findall(r"\w+", " ".join(re.findall(r"^ *([\w, ]+) : ", cls.__doc__, re.MULTILINE)))
    assert set(inspect.signature(cls).parameters) <= set(listed)


def test_ci_checks_each_declared_floor():
    root = Path(__file__).parents[1]
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    # The `cuda` extra's floor is the version in constraints.txt.
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "cuda"]
    declared = "\n".join(chain(project["dependencies"], *extras))
    checked = re.findall(r"^(.+)==(.+)\.\*$", (root / ".ci/oldest.txt").read_text("utf-8"), re.MULTILINE)
    assert dict(re.findall(r"^([\w-]+).*>=([\d.]+)", declared, re.MULTILINE)) == dict(checked)

"""An estimator's arguments, each declared once: with its type, its default and its check.

The declarations read as a dataclass's, and are inherited as those are. The class does not become one, because Dask
copies and hashes a dataclass by its fields alone, and so would lose what an estimator has learned.

mypy checks the arguments' types. It finds a misspelt one only under `--follow-untyped-imports`, since scikit-learn's
bases have no types.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import MISSING, Field, field, make_dataclass
from functools import partial
from typing import Annotated, Any, TypeVar, dataclass_transform, get_args, get_type_hints

from kerceptron._runtime import arguments

Class = TypeVar("Class", bound=type[Any])

# A check is a function of the argument's name and value, inside `Annotated`.
Flag = Annotated[bool, arguments.flag]
Count = Annotated[int, partial(arguments.whole, at_least=1)]
Positive = Annotated[float, partial(arguments.number, above=0)]
NotNegative = Annotated[float, partial(arguments.number, at_least=0)]

_SECTIONS = re.compile(r"^Parameters\n-+\n(?:.+\n)+(?:\nAttributes\n-+\n(?:.+\n)+)?", re.MULTILINE)
_ENTRY = re.compile(r"^([\w, ]+) : .*\n(?:    .*\n)*", re.MULTILINE)


def one_of(*options: str) -> Callable[[str, Any], str]:
    return partial(arguments.choice, options=options)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def declares_arguments(cls: Class) -> Class:
    """Give a class the constructor that takes its own arguments and its bases', and a docstring that lists them all.

    `field(kw_only=False)` makes an argument positional, and `field(init=False)` withdraws a base's argument.
    Its `default`, if it has one, stays as a plain attribute.
    """
    cls._declared = {}
    for name, hint in inspect.get_annotations(cls).items():
        spec = given if isinstance(given := vars(cls)[name], Field) else field(default=given)
        cls._declared[name] = name, hint, spec
        if spec.init or spec.default is MISSING:
            delattr(cls, name)
        else:
            setattr(cls, name, spec.default)
    nearest: dict[str, tuple[str, Any, Field]] = {}
    for base in cls.__mro__:
        for name, declaration in vars(base).get("_declared", {}).items():
            nearest.setdefault(name, declaration)
    taken = [(name, hint, spec) for name, hint, spec in nearest.values() if spec.init]
    constructor = vars(make_dataclass(cls.__name__, taken, kw_only=True, eq=False, repr=False))["__init__"]
    constructor.__annotations__ = get_type_hints(constructor) | {"return": None}  # Without the checks.
    cls.__init__, cls.__doc__ = constructor, _docstring(cls, {name for name, _, _ in taken})
    cls._checks = [
        (name, check, spec.default is None)
        for name, hint, spec in taken
        for part in (hint, *get_args(hint))
        for check in getattr(part, "__metadata__", ())
    ]
    return cls


def check_arguments(estimator: Any) -> None:
    """Run the declared checks. None passes wherever it is the default."""
    for name, check, takes_none in estimator._checks:
        if (value := getattr(estimator, name)) is not None or not takes_none:
            check(name, value)


def _docstring(cls: type, names: set[str]) -> str:
    """Return the class's docstring, with its bases' "name : meaning" entries for what it has and omits."""
    texts = [inspect.cleandoc(base.__doc__ or "") + "\n" for base in cls.__mro__]
    sections, listed = {"Parameters": "", "Attributes": ""}, set[str]()
    for entry in _ENTRY.finditer("".join(texts)):
        described, is_attribute = set(entry[1].split(", ")), entry[1].endswith("_")
        if listed.isdisjoint(described) and (is_attribute or described <= names):
            sections["Attributes" if is_attribute else "Parameters"] += entry[0]
            listed |= described
    both = "\n".join(f"{title}\n----------\n{entries}" for title, entries in sections.items())
    return _SECTIONS.sub(lambda _: both, texts[0])

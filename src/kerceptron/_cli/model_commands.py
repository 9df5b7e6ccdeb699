"""The commands that need no table: those on a saved model, and `compile`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify, print_result
from kerceptron._cli.options import AsJson, ModelFile, SheetOutput, option
from kerceptron._runtime.terminal import printable

Names = list[str] | None


@shared.computes
def effects(model: ModelFile, output: SheetOutput = None) -> None:
    """Write a CSV of each column's effect with its 95% band. Under a log link it is a rating table.

    Example: kerceptron effects claims.model -o rates.csv
    """
    from kerceptron.tables._workflows.saved import write_effects

    notify(write_effects(model, shared.file_or_stdout(output)))


def inspect(model: ModelFile, as_json: AsJson = False) -> None:
    """Describe a saved model: its columns, its classes and the training rows that it holds.

    Example: kerceptron inspect customers.model
    """
    from kerceptron.tables._workflows.saved import facts_text, model_facts

    facts = model_facts(model)
    print_result(facts if as_json else facts_text(facts))


@shared.computes
def compress(
    model: ModelFile,
    output: Annotated[Path, shared.output("MODEL", "Save the smaller model here.")],
    budget: Annotated[int, typer.Option(metavar="B", help="The most support vectors to keep.")] = 500,
    as_json: AsJson = False,
) -> None:
    """Make a smaller and faster copy of a kernel model, and say how well the two agree.

    Example: kerceptron compress customers.model --budget 200 -o small.model
    """
    from kerceptron.tables._workflows.saved import compress_file, compression_text

    facts = compress_file(model, budget, output)
    print_result(facts if as_json else compression_text(facts))


def export(model: ModelFile, output: Annotated[Path, shared.output("FILE.onnx", "Write it here.")]) -> None:
    """Write a model and its preprocessing as ONNX, to run it without Python.

    Example: kerceptron export customers.model -o customers.onnx
    """
    from kerceptron._io.export import export_onnx
    from kerceptron._io.model_files import load
    from kerceptron._runtime.output import check_output

    check_output(output, [model])
    export_onnx(load(model), output)
    print(printable(f"Wrote {output}."))


def compile(
    learner: Annotated[
        Names, option("NAME", "Only this one, such as max_margin, svr or learned_classifier.")
    ] = None,
    kernel: Annotated[
        Names, option("NAME", "Only this one: rbf, linear, poly, sigmoid, laplacian or chi2.")
    ] = None,
    degree: Annotated[
        list[int] | None, typer.Option(help="A degree of poly. Default: 2 and 3.", metavar="N", min=0)
    ] = None,
) -> None:
    """Compile the learners and kernels for this CPU now, as for a container image. Each flag may repeat.

    Example: kerceptron compile --learner svc --kernel rbf
    """
    from kerceptron.tables._workflows.ahead import cache_notice, compile_ahead

    for name in compile_ahead(learner or (), kernel or (), degree or (2, 3)):
        print(name, file=sys.stderr, flush=True)
    print(cache_notice())

from pathlib import Path
from typing import Annotated

import typer

from kerceptron._cli import options as shared
from kerceptron._runtime.terminal import printable


def export(
    model: shared.ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.onnx", help="Write it here.")],
) -> None:
    """Write a model and its preprocessing as ONNX, to run it without Python.

    Example: kerceptron export customers.model -o customers.onnx
    """
    from kerceptron._io.export import export_onnx
    from kerceptron._io.model_files import load
    from kerceptron._runtime.output import check_output

    check_output(output, [model])
    export_onnx(load(model), output)
    print(printable(f"Wrote {output}."))

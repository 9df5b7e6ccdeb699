"""`predict_file` beside pandas' reading and writing, LIBSVM beside scikit-learn, and ten times the rows.

python -m benchmarks.readers [usual] [awkward] [libsvm] [scale] [--rows N]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.files import KERCEPTRON, measure_command
from benchmarks.harness import describe_machine, measure, print_table
from kerceptron._data.reading import open_table
from kerceptron.tables import fit_file, predict_file

ROWS = 1_000_000
NUMBERS = [f"x{column}" for column in range(9)]
SPANISH = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
TO_CSV = partial(pd.DataFrame.to_csv, index=False)


def make_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Nine numbers and two categories."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(0, 100, (rows, len(NUMBERS))).round(4), columns=NUMBERS)
    towns, plans = ["León", "Lugo", "Málaga", "Soria"], ["basic", "plus", "family"]
    return table.assign(town=random.choice(towns, rows), plan=random.choice(plans, rows))


def write_with_missing(table: pd.DataFrame, path: Path) -> None:
    TO_CSV(table.mask(np.random.default_rng(0).random(table.shape) < 0.05), path, na_rep="NA")


def write_euros(table: pd.DataFrame, path: Path) -> None:
    TO_CSV(table.assign(x0=table.x0.map("{:.2f} €".format).str.replace(".", ",")), path, **SPANISH)


# A form's writer, and how pandas reads it.
USUAL = {
    "commas": (TO_CSV, pd.read_csv),
    "semicolons, decimal commas, Windows-1252": (partial(TO_CSV, **SPANISH), partial(pd.read_csv, **SPANISH)),
    "Parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}
AWKWARD = {
    "every cell quoted": (partial(TO_CSV, quoting=1), pd.read_csv),
    "5% missing values": (write_with_missing, pd.read_csv),
    "a column such as 12,50 €, which pandas leaves as text": (write_euros, partial(pd.read_csv, **SPANISH)),
    "an empty line after each row": (partial(TO_CSV, lineterminator="\n\n"), pd.read_csv),
    "JSON Lines": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
}


def linear_model(folder: Path) -> Path:
    table = make_table(2000, seed=1)
    fit_file(table.assign(label=np.where(table.x0 > table.x1, "yes", "no")), folder / "model", model="linear")
    return folder / "model"


def compare(ours: Callable[[], Any], peer: Callable[[], Any], rounds: int = 3) -> list[Any]:
    """The median seconds of each, and the median and range of ours over the peer's. They take turns."""
    ours(), peer()
    times = np.array([[measure(work, repeats=1).seconds for work in (ours, peer)] for _ in range(rounds)])
    low, middle, high = np.quantile(times[:, 0] / times[:, 1], [0, 0.5, 1])
    return [*np.median(times, axis=0).tolist(), f"{middle:.2f} ({low:.2f} to {high:.2f})"]


def prediction(forms: dict[str, Any], folder: Path, rows: int) -> None:
    model, table = linear_model(folder), make_table(rows)
    path, answers = folder / "table", folder / "answers.csv"

    def peer(read: Callable[[Path], pd.DataFrame]) -> None:
        TO_CSV(read(path)[["plan"]], answers)

    def lines() -> Iterator[list[Any]]:
        for form, (write, read) in forms.items():
            write(table, path)
            yield [form, *compare(partial(predict_file, model, path, answers), partial(peer, read))]

    title = f"predict_file on {rows:,} rows, beside pandas' reading and to_csv of one column"
    print_table(title, ["Form", "Ours (s)", "pandas (s)", "Ratio"], lines())


def libsvm(folder: Path, rows: int) -> None:
    path = str(folder / "table.svm")

    def read() -> Any:
        with open_table(path) as source:
            found = source.read()
        return found.matrix(found.base, found.width(found.base)), found.labels

    def lines() -> Iterator[list[Any]]:
        for count, width, stored in ((rows // 5, 9, 9), (rows // 50, 50_000, 100)):
            X = sparse.random(count, width, stored / width, "csr", random_state=np.random.default_rng(0))
            X.data = X.data.round(4)
            dump_svmlight_file(X, np.arange(count) % 2, path)
            yield [f"{count:,} x {width:,}", stored, *compare(read, partial(load_svmlight_file, path))]

    header = ["Shape", "Values a row", "Ours (s)", "load_svmlight_file (s)", "Ratio"]
    print_table("Reading LIBSVM", header, lines())


def scale(folder: Path, rows: int) -> None:
    """Whole processes, so that the memory is all that a user would see. The rows repeat every `rows`."""
    table, path = make_table(rows), folder / "table"
    predict = [*KERCEPTRON, "predict", linear_model(folder), path, "-o", folder / "answers.csv"]
    header, body = TO_CSV(table).encode().split(b"\n", 1)

    def write(form: str, copies: int) -> None:
        if form == "CSV":
            with path.open("wb") as file:
                file.writelines([header + b"\n", *[body] * copies])
        else:
            pq.write_table(pa.concat_tables([pa.table(table)] * copies), path)

    def lines() -> Iterator[list[Any]]:
        TO_CSV(table[:10], path)
        start_up, megabytes = measure_command(*predict, runs=3)
        yield ["CSV", "10", start_up, "", f"{megabytes:.0f}"]
        for form in ("CSV", "Parquet"):
            for copies in (1, 10):
                write(form, copies)
                seconds, megabytes = measure_command(*predict)
                yield [form, f"{copies * rows:,}", seconds, seconds - start_up, f"{megabytes:.0f}"]

    print_table("kerceptron predict", ["Form", "Rows", "Seconds", "Less start-up", "Peak MB"], lines())


SECTIONS: dict[str, Callable[[Path, int], None]] = {
    "usual": partial(prediction, USUAL),
    "awkward": lambda folder, rows: prediction(AWKWARD, folder, rows // 5),
    "libsvm": libsvm,
    "scale": scale,
}


def run(data: Path | None, sections: Sequence[str] = tuple(SECTIONS), rows: int = ROWS) -> None:
    for name in sections:
        with tempfile.TemporaryDirectory() as folder:
            SECTIONS[name](Path(folder), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--rows", type=int, default=ROWS)
    arguments = parser.parse_args()
    print(describe_machine())
    run(None, arguments.sections, arguments.rows)

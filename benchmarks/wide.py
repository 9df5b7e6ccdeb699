"""Wide rows: the perceptron on a stream of hashed texts, and the sigmoid matrix of 900 features.

    python -m benchmarks.wide [DATA]

On two cores it takes about half a minute.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics.pairwise import sigmoid_kernel

from benchmarks.harness import print_table, race
from kerceptron import Perceptron, pairwise, save

BATCH = 100


def generated_texts(count: int, words: int, classes: int) -> tuple[list[str], np.ndarray]:
    """Words follow Zipf's law, and a class shifts a third of them."""
    rng = np.random.default_rng(0)
    y, ranks = rng.integers(classes, size=count), rng.zipf(1.2, (count, words)) % 200_000
    ranks[:, : words // 3] += 7 * y[:, None]
    return [" ".join(f"w{rank}" for rank in row) for row in ranks], y


def streams(data: Path | None) -> Iterator[tuple[str, Any, np.ndarray]]:
    if data is not None:
        lines = (data / "sms_spam.tsv").read_text("utf-8").strip().split("\n")
        labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
        yield "sms_spam", texts, np.array(labels)
    yield "generated, 20 words, 2 classes", *generated_texts(10_000, 20, 2)
    yield "generated, 100 words, 5 classes", *generated_texts(5000, 100, 5)


def one_pass(model: Any, batches: list, classes: np.ndarray) -> tuple[float, float, float]:
    """Return the mean seconds to learn and to predict a batch, and the accuracy on each before it is learned."""
    found = []
    model.partial_fit(*batches[0], classes=classes)
    for X, y in batches[1:]:
        start = time.perf_counter()
        predicted = model.predict(X)
        middle = time.perf_counter()
        model.partial_fit(X, y)
        found.append((time.perf_counter() - middle, middle - start, np.mean(predicted == y)))
    return tuple(np.mean(found, axis=0))


def stream_row(name: str, texts: Any, y: np.ndarray) -> list:
    X, classes = HashingVectorizer().transform(texts), np.unique(y)
    batches = [(X[start : start + BATCH], y[start : start + BATCH]) for start in range(0, len(y), BATCH)]
    passes = [
        [one_pass(kind(), batches, classes) for kind in (Perceptron, linear_model.Perceptron)]
        for _ in range(3)
    ]
    ours, theirs = np.median(passes, axis=0)
    one_pass(model := Perceptron(), batches, classes)
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := Path(folder, "stream.model"))
        kilobytes = f"{path.stat().st_size / 1e3:,.0f}"
    return [name, *(theirs[:2] / ours[:2]), f"{ours[2]:.1%}", f"{theirs[2]:.1%}", kilobytes]


def sigmoid_row(dtype: type, rows: int) -> list:
    X, Y = np.random.default_rng(0).random((2, rows, 900)).astype(dtype)
    pairwise.sigmoid_kernel(X, Y)  # Compiles.
    ratios = []
    for other in (Y, None):
        works = (partial(function, X, other) for function in (pairwise.sigmoid_kernel, sigmoid_kernel))
        ours, theirs = race(*works, rounds=3)
        ratios.append(theirs / ours)
    return [dtype.__name__, f"{rows:,}", *ratios]


def run(data: Path | None) -> None:
    print_table(
        f"Perceptron on batches of {BATCH} hashed texts, times scikit-learn's speed (target: 3)",
        ["Stream", "partial_fit", "predict", "Our accuracy", "Their accuracy", "Saved, kB"],
        (stream_row(*stream) for stream in streams(data)),
    )
    print_table(
        "The sigmoid matrix of 900 features, times scikit-learn's speed (target: 1)",
        ["Type", "Rows", "Two tables", "One against itself"],
        (sigmoid_row(dtype, rows) for dtype in (np.float32, np.float64) for rows in (1000, 3000)),
    )


if __name__ == "__main__":
    run(Path(sys.argv[1]) if sys.argv[1:] else None)

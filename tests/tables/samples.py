"""Small tables for the tests of the file-to-model path and of the command line."""

import csv

import numpy as np
import pandas as pd

HEADER = ["customer", "age", "pay", "region", "noise", "left"]


def write_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def customers(count=150, seed=0):
    """Rows under HEADER. Those who leave are the old ones, and those of the north."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        age, region = round(random.uniform(20, 70), 1), str(random.choice(["north", "south", "east", "west"]))
        left = "yes" if age > 55 or region == "north" else "no"
        rows.append(
            [f"C{number:05}", age, int(random.integers(900, 9000)), region, round(random.normal(), 3), left]
        )
    return rows


def rings(count, seed=0):
    """A header and rows that no line splits."""
    points = np.random.default_rng(seed).normal(size=(count, 2)).round(4)
    return [["x", "y", "ring"], *([x, y, "in" if x * x + y * y < 1.4 else "out"] for x, y in points.tolist())]


def lopsided(count, seed=0):
    """A header and rows of which an eighth, overlapping the rest, are "yes"."""
    random = np.random.default_rng(seed)
    rare = random.random(count) < 0.125
    values = (random.normal(size=count) + 1.3 * rare).round(5)
    return [["x", "buys"], *zip(values.tolist(), np.where(rare, "yes", "no").tolist(), strict=True)]


def houses(count, seed=0):
    """A frame whose price bends with the area, steps with the town, and has noise of deviation 10."""
    random = np.random.default_rng(seed)
    area, town = random.uniform(30, 200, count).round(1), random.choice(["hill", "port", "vale"], count)
    price = 100 + 80 * np.sin(area / 30) + 40 * (town == "port") + random.normal(0, 10, count)
    return pd.DataFrame(
        {"area": area, "noise": random.random(count).round(3), "town": town, "price": price.round(2)}
    )


def said(result):
    return " ".join(result.report.notices)

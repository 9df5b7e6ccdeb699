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


def policies(count, seed=0):
    """A frame of claims at a yearly rate of exp(1.5 - age / 30), and twice that in the city."""
    random = np.random.default_rng(seed)
    age, area = random.uniform(18, 80, count).round(3), random.choice(["city", "country"], count)
    years = random.uniform(0.1, 2, count).round(2)
    claims = random.poisson(years * np.exp(1.5 - age / 30) * np.where(area == "city", 2, 1))
    return pd.DataFrame({"age": age, "area": area, "years": years, "claims": claims})


def loans(count, seed=0):
    """A frame in which the risk of "bad", the rarer class, rises with the debt, but for a dip."""
    random = np.random.default_rng(seed)
    debt, income = random.uniform(0, 10, count).round(2), random.normal(size=count).round(2)
    risk = debt / 2 - 2 * (abs(debt - 6) < 1) - income - 3 + random.logistic(size=count)
    return pd.DataFrame({"debt": debt, "income": income, "status": np.where(risk > 0, "bad", "good")})


def monthly(count, seed=0):
    """A frame of sales that rise by 1 a month, with a yearly season of 10 and noise of 1."""
    random, months = np.random.default_rng(seed), np.arange(count)
    sales = months + 10 * np.sin(2 * np.pi * months / 12) + random.normal(size=count)
    return pd.DataFrame({"month": pd.date_range("2010-01-01", periods=count, freq="MS"), "sales": sales})

"""Generated tables, each with one trait that a single formula could miss.

A shape is a function of a random generator and a number of rows, which returns X and y. Classes are strings.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.table_protocol import Split, Table

TEST_ROWS = 4000
Generator = np.random.Generator
Rows = tuple[pd.DataFrame | np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Shape:
    draw: Callable[[Generator, int], Rows]
    rows: int

    def table(self, seed: int) -> tuple[Table, list[Split]]:
        """Return the table and its one split. The first `rows` rows are for training."""
        X, y = self.draw(np.random.default_rng(seed), self.rows + TEST_ROWS)
        X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
        weights = X.pop("weight").to_numpy(float) if "weight" in X else None
        classify, y = np.asarray(y).dtype.kind == "U", np.asarray(y)
        train, test = np.split(np.arange(len(y)), [self.rows])
        if classify:
            test = test[np.isin(y[test], y[train])]
        return Table(self.draw.__name__, X, y, classify, weights), [(train, test)]


SHAPES: list[Shape] = []


def shape(rows: int) -> Callable[[Callable[[Generator, int], Rows]], None]:
    return lambda draw: SHAPES.append(Shape(draw, rows))


def named(prefix: str, codes: np.ndarray) -> np.ndarray:
    return np.char.add(prefix, np.asarray(codes, int).astype(str))


def drawn_classes(random: Generator, logits: np.ndarray) -> np.ndarray:
    if logits.ndim == 1:
        return named("class ", random.random(len(logits)) < expit(logits))
    return named("class ", (logits + random.gumbel(size=logits.shape)).argmax(axis=1))


def made_up_words(random: Generator, count: int) -> np.ndarray:
    return np.array(["".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 6)) for _ in range(count)])


@shape(1460)
def yearly_peak(random, n):
    days = pd.date_range("2000-01-01", periods=n)
    sale = (days.month == 11) & (days.day == 25)
    X = pd.DataFrame(
        {"weekday": days.day_of_week, "month": days.month, "day": days.day, "sale": sale.astype(int)}
    )
    return X, np.where(sale, 400, 12 + 4 * (days.day_of_week > 4)) + random.normal(0, 2, n)


@shape(2000)
def rare_large_targets(random, n):
    plan, seats = np.where(np.arange(n) % 200 == 0, "enterprise", "home"), random.uniform(1, 10, n)
    y = np.where(plan == "home", 10 * seats, 5000) + random.normal(size=n)
    return pd.DataFrame({"plan": plan, "seats": seats}), y


@shape(3000)
def rare_claims(random, n):
    return random.uniform(50, 250, (n, 1)), (random.random(n) < 0.006) * random.lognormal(8, 1, n)


@shape(200)
def blanks_only_later(random, n):
    smokes, age = random.random(n) < 0.1, random.uniform(20, 60, n)
    is_blank = (np.arange(n) >= 200) & (random.random(n) < 0.05)
    X = pd.DataFrame({"smoker": pd.Series(np.where(smokes, "yes", "no")).mask(is_blank), "age": age})
    return X, 100 * age + 20_000 * smokes + random.normal(0, 300, n)


@shape(1200)
def tickets_to_30_teams(random, n):
    filler, keys, team = made_up_words(random, 200), made_up_words(random, 90), random.integers(0, 30, n)
    words = np.column_stack([random.choice(filler, (n, 5)), keys[3 * team + random.integers(0, 3, n)]])
    return pd.DataFrame({"ticket": [" ".join(row) for row in words]}), named("team ", team)


@shape(1200)
def cities_to_30_depots(random, n):
    city = random.integers(0, 150, n)
    return pd.DataFrame({"city": named("c", city), "amount": random.normal(size=n)}), named("d", city % 30)


@shape(3000)
def rare_clear_class(random, n):
    y = np.where(np.arange(n) % 200 == 0, 2, np.arange(n) % 2)
    return np.array([[0, 0, 0], [1, 0, 0], [0, 7, 0]])[y] + random.normal(size=(n, 3)), named("class ", y)


@shape(40)
def counts_as_weights(random, n):
    rates = random.uniform(0.02, 0.98, 20)
    segment, hits = random.integers(0, 20, n), random.binomial(200, rates).clip(1, 199)
    y, weights = random.random(n) < rates[segment], np.ones(n)
    segment[:40], y[:40], weights[:40] = np.arange(40) % 20, np.arange(40) < 20, np.append(hits, 200 - hits)
    return pd.DataFrame({"segment": named("s", segment), "weight": weights}), named("class ", y)


@shape(700)
def product_to_price(random, n):
    product = random.integers(0, 200, n)
    y = random.normal(100, 30, 200)[product] + random.normal(0, 3, n)
    return pd.DataFrame({"product": named("p", product)}), y


@shape(2000)
def slope_for_each_store(random, n):
    store, x = random.integers(0, 100, n), random.normal(size=n)
    y = random.normal(size=100)[store] * x + random.normal(0, 0.1, n)
    return pd.DataFrame({"store": named("s", store), "x": x}), y


@shape(6000)
def pairs_of_levels(random, n):
    a, b = random.integers(0, 40, (2, n))
    y = random.normal(size=(40, 40))[a, b] + random.normal(0, 0.3, n)
    return pd.DataFrame({"a": named("a", a), "b": named("b", b), "x": random.normal(size=n)}), y


@shape(60)
def spectra(random, n):
    wave, y = np.linspace(0, 1, 300), random.uniform(10, 20, n)
    baseline = random.normal(1, 0.2, (n, 1)) * (1 + wave) + random.normal(0, 0.2, (n, 1))
    peak = 0.003 * y[:, None] * np.exp(-(((wave - 0.4) / 0.05) ** 2))
    return baseline + peak + random.normal(0, 0.001, (n, 300)), y


@shape(1000)
def linear_in_100_columns(random, n):
    X = random.normal(size=(n, 100))
    return X, X @ random.normal(size=100) + random.normal(size=n)


@shape(1000)
def linear_in_log_normal_columns(random, n):
    X = random.lognormal(size=(n, 10))
    return X, X @ random.normal(size=10) + random.normal(0, 0.5, n)


@shape(300)
def only_ids(random, n):
    return pd.DataFrame({"id": named("row", np.arange(n))}), random.normal(size=n)


@shape(240)
def new_sites(random, n):
    site, x = np.arange(n) // 8, random.normal(size=n)
    y = x + random.normal(size=n)[site] + random.normal(0, 0.2, n)
    return pd.DataFrame({"site": named("s", site), "x": x}), y


@shape(900)
def trend_and_season(random, n):
    day = random.integers(0, 1500, n)
    y = 0.01 * day + 3 * np.sin(2 * np.pi * day / 365.25) + 2 * (day % 7 == 0) + random.normal(size=n)
    return pd.DataFrame({"date": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")}), y


@shape(600)
def mostly_zero_costs(random, n):
    X = random.normal(size=(n, 3))
    return X, (X[:, 0] + random.normal(0, 0.5, n) > 1) * random.lognormal(5, 0.7, n)


@shape(30)
def thirty_rows(random, n):
    X = random.normal(size=(n, 4))
    return X, X[:, 0] - X[:, 1] + random.normal(0, 0.5, n)


@shape(600)
def one_heavy_weight(random, n):
    X = pd.DataFrame(random.normal(size=(n, 3))).add_prefix("x")
    return X.assign(weight=np.append(1e4, np.ones(n - 1))), X.x0 + random.normal(0, 0.3, n)


@shape(500)
def pure_noise(random, n):
    return random.normal(size=(n, 20)), drawn_classes(random, np.zeros(n))


@shape(100)
def three_of_500_columns(random, n):
    X = random.normal(size=(n, 500))
    return X, X[:, :3] @ [3, -2, 1] + random.normal(size=n)


@shape(2000)
def xor_among_noise(random, n):
    X = random.normal(size=(n, 20))
    return X, drawn_classes(random, 3 * np.sign(X[:, 0] * X[:, 1]))


@shape(5000)
def nested_rules(random, n):
    X = random.random((n, 8))
    y = np.where(X[:, 0] > 0.6, np.where(X[:, 1] > 0.3, 5, 1), 3 * (X[:, 2] > 0.8) * (X[:, 3] < 0.5))
    return X, y + random.normal(0, 0.5, n)


@shape(3000)
def quick_wave(random, n):
    X = random.random((n, 4))
    return X, np.sin(60 * X[:, 0]) + X[:, 1] + random.normal(0, 0.2, n)


@shape(1500)
def telling_gaps(random, n):
    X, is_missing = random.normal(size=(n, 8)), random.random((n, 8)) < 0.3
    logits = 2 * is_missing[:, 0] - 2 * is_missing[:, 1] + X[:, 2] + X[:, 3] * is_missing[:, 4]
    return np.where(is_missing, np.nan, X), drawn_classes(random, logits)


@shape(800)
def heavy_tailed_noise(random, n):
    X = random.normal(size=(n, 6))
    return X, 2 * X[:, 0] + X[:, 1] ** 2 + random.standard_t(2.5, n)


@shape(20_000)
def weak_linear_signal(random, n):
    X = random.normal(size=(n, 30))
    return X, drawn_classes(random, X @ random.normal(0, 0.15, 30))


@shape(10_000)
def one_positive_in_100(random, n):
    X = random.normal(size=(n, 10))
    return X, drawn_classes(random, X[:, :4].sum(axis=1) - 6.3)


@shape(2000)
def many_rare_flags(random, n):
    X = (random.random((n, 200)) < 0.02).astype(float)
    return X, drawn_classes(random, X @ random.normal(0, 1.5, 200))


@shape(3000)
def multiplied_prices(random, n):
    town, kind, area = random.integers(0, 60, n), random.integers(0, 6, n), random.lognormal(4, 0.4, n)
    y = area * random.lognormal(0, 0.5, 60)[town] * random.lognormal(0, 0.3, 6)[kind]
    X = pd.DataFrame({"town": named("t", town), "kind": named("k", kind), "area": area})
    return X, y * random.lognormal(0, 0.1, n)


@shape(8000)
def thousands_of_couriers(random, n):
    courier, distance = (2000 * random.random(n) ** 2).astype(int), random.exponential(3, n)
    y = random.normal(0, 2, 2000)[courier] + 4 * np.sqrt(distance) + random.normal(0, 3, n)
    return pd.DataFrame({"courier": named("c", courier), "distance": distance}), y


@shape(2000)
def a_hundred_classes(random, n):
    y = np.arange(n) % 100
    return random.normal(0, 1.5, (100, 8))[y] + random.normal(size=(n, 8)), named("class ", y)


@shape(3000)
def codes_kept_as_numbers(random, n):
    code, x = random.integers(0, 80, n), random.normal(size=n)
    return np.column_stack([code, x]), random.normal(size=80)[code] + x + random.normal(0, 0.3, n)


@shape(500)
def small_difference_of_columns(random, n):
    X = random.normal(0, 100, (n, 1)) + random.normal(size=(n, 5))
    return X, X[:, 0] - X[:, 1] + random.normal(0, 0.2, n)


@shape(400)
def separable_by_a_plane(random, n):
    X = random.normal(size=(n, 30))
    return X, named("class ", X @ random.normal(size=30) > 0)


@shape(1500)
def words_to_a_rating(random, n):
    words, chosen = made_up_words(random, 300), random.integers(0, 300, (n, 8))
    y = random.normal(size=300)[chosen].sum(axis=1) + random.normal(size=n)
    return pd.DataFrame({"review": [" ".join(row) for row in words[chosen]]}), y


@shape(4000)
def chequerboard(random, n):
    X = random.random((n, 3))
    return X, drawn_classes(random, 6 * ((X[:, :2] * 4).astype(int).sum(axis=1) % 2) - 3.0)


@shape(1000)
def wild_inputs(random, n):
    X = random.normal(size=(n, 5))
    return np.where(random.random(X.shape) < 0.01, 9999, X), X.sum(axis=1) + random.normal(0, 0.5, n)


@shape(2000)
def two_risks_that_clash(random, n):
    X, flags = random.normal(size=(n, 3)), random.random((n, 6)) < 0.15
    logits = X[:, 0] - 2 + 5 * flags[:, :2].all(axis=1)
    return np.hstack([X, flags]), drawn_classes(random, logits)


@shape(2000)
def separate_interactions(random, n):
    X, (shop, region, channel) = random.normal(size=(n, 5)), random.integers(0, [[30], [5], [4]], (3, n))
    y = (
        random.normal(size=30)[shop] * X[:, 0]
        + random.normal(size=(5, 4))[region, channel]
        + X[:, 1] * X[:, 2]
    )
    levels = {"shop": named("s", shop), "region": named("r", region), "channel": named("c", channel)}
    return pd.DataFrame(X).add_prefix("x").assign(**levels), y + random.normal(0, 0.5, n)


@shape(20_000)
def smooth_surface(random, n):
    X = random.random((n, 10))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, y + random.normal(size=n)

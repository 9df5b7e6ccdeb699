"""A lift before it is learned: its features, its knots, and curves that wait for their parameters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerceptron._data.columns import Kind
from kerceptron._learned.lift.curves import Curves
from kerceptron._learned.lift.knots import starting_curve, thresholds
from kerceptron._learned.lift.sample import Sample, group_traits
from kerceptron._learned.model.encoders import Encoder, LevelEncoder
from kerceptron._learned.model.lift import CurveLift

# A category's commonest levels learn their own place and distance, if they have enough rows.
OWN_LEVELS, LEAST_LEVEL_ROWS = 32, 10


@dataclass(frozen=True, eq=False)
class Start:
    """`lift` has its knots but no heights. `steps` has each feature's sharp thresholds, and `rises` its curve."""

    lift: CurveLift
    curves: Curves
    steps: dict[int, np.ndarray]
    rises: list[np.ndarray]

    def without(self, held_out: np.ndarray, features: np.ndarray, sample: Sample) -> "Start":
        """Return the start whose levels are placed by the other rows alone, so that no held-out target leaks."""
        categories = self.lift.kept[len(self.rises) :]
        places = [
            _starting_places(features[feature].astype(int), sample, ~held_out) for feature in categories
        ]
        return replace(self, curves=Curves(self.rises, places, self.lift.sources))

    def positions(self, features: np.ndarray) -> np.ndarray:
        """Return each row's place along each curve, counted in knots."""
        positions = np.empty((features.shape[1], self.lift.width), np.float32)
        for j, (feature, (knots, _)) in enumerate(zip(self.lift.kept, self.lift.curves(), strict=True)):
            positions[:, j] = np.interp(features[feature], knots, np.arange(len(knots)))
        return positions

    def finished(self, vector: np.ndarray) -> CurveLift:
        """Return the lift that these parameters give."""
        p, lift = self.curves.split(vector), self.lift
        curves = np.split(self.curves.heights(p), self.curves.firsts[1:-1], axis=1)
        for j in np.flatnonzero(lift.is_category):
            levels = np.arange(lift.firsts[j + 1] - lift.firsts[j])
            curves[j] = curves[j].take(levels, axis=1, mode="clip")
            curves[j][0] = _distinct(curves[j][0])
        return replace(lift, heights=np.hstack(curves), mixing=p.mixing.copy())


def _distinct(distances: np.ndarray) -> np.ndarray:
    """Return positive numbers, each raised by as few steps of float32 as make them all differ."""
    order = np.argsort(distances, kind="stable")
    steps = np.arange(len(distances), dtype=np.int32)
    bits = distances[order].astype(np.float32).view(np.int32)
    raised = np.empty(len(distances))
    raised[order] = (np.maximum.accumulate(bits - steps) + steps).view(np.float32)
    return raised


def starting_lift(
    kinds: tuple[Kind, ...],
    encoders: Sequence[Encoder],
    features: np.ndarray,
    sample: Sample,
    left_out: Collection[int] = (),
    has_groups: bool = False,
) -> Start:
    """Return the start for the sample's encoded `features`. The kernel will not see the features `left_out`."""
    sources = np.repeat(np.arange(len(kinds)), [len(encoder.names) for encoder in encoders])
    varying = [feature for feature, values in enumerate(features) if _varies(values)]
    categories = [feature for feature in varying if type(encoders[sources[feature]]) is LevelEncoder]
    numbers = [feature for feature in varying if feature not in categories]
    steps = dict(zip(numbers, thresholds(features[numbers], sample) if numbers else [], strict=True))
    if has_groups:
        firsts, is_trait = group_traits(features, sample.groups)
        if traits := [feature for feature in numbers if is_trait[feature]]:
            steps.update(zip(traits, thresholds(features[:, firsts][traits], sample[firsts]), strict=True))
    numbers = [feature for feature in numbers if feature not in left_out]
    starts = [starting_curve(features[feature], steps[feature]) for feature in numbers]
    knots, rises = [places for places, _ in starts], [heights for _, heights in starts]
    knots += [np.arange(len(encoders[sources[feature]].levels) + 1.0) for feature in categories]
    places = [_starting_places(features[feature].astype(int), sample, True) for feature in categories]
    kept = np.array(numbers + categories, int)
    if len(kept) == 0:  # Nothing varies. One flat curve makes the kernel a constant.
        kept, knots, rises = np.zeros(1, int), [np.array([0.0, 1.0])], [np.zeros(1)]
    firsts = np.cumsum([0, *map(len, knots)])
    lift = CurveLift(
        kinds,
        tuple(encoders),
        kept,
        firsts,
        np.concatenate(knots),
        np.zeros((2, firsts[-1])),
        np.empty((0, 0)),
    )
    return Start(lift, Curves(rises, places, sources[kept]), steps, rises)


def _varies(values: np.ndarray) -> bool:
    finite = values[np.isfinite(values)]
    return bool(len(finite) and finite.min() < finite.max())


def _starting_places(codes: np.ndarray, sample: Sample, is_seen: np.ndarray | bool) -> np.ndarray:
    """Return the common levels' mean targets in the rows that are seen, along the direction in which they differ most."""
    common = max(1, int(np.sum(np.bincount(codes)[:OWN_LEVELS] >= LEAST_LEVEL_ROWS)))
    members = (codes == np.arange(common)[:, None]) * sample.weights
    of_all, of_seen = (
        weights @ sample.Y / (weights.sum(axis=1, keepdims=True) + LEAST_LEVEL_ROWS)
        for weights in (members, members * is_seen)
    )
    # Every fold takes one direction, so that their descents can be averaged.
    direction = np.linalg.svd(of_all, full_matrices=False)[2][0]
    return np.asarray(of_seen @ direction / np.sqrt(len(direction)))

"""Scores maps in NumPy and SciPy, sharing no code with any of the tools that are compared.

    quality.py INPUT.npy MAP.npy [MAP.npy ...]

Prints a line of JSON for each map, all on the same seeded rows:
  cost  the KL divergence of the map from the exact, unsymmetrised affinities at perplexity 30
  knn   the share of ten nearest neighbours that the map keeps
  cpd   the rank correlation of distances in the input and in the map

Two more judge the few points that those averages hide, if their file lies beside the input:
  rare   INPUT.groups.npy numbers each row's rare group, or is 0. The share of a group's five
         nearest on the map that are its own, for the worst group
  tears  INPUT.before.npy names the row before each on its path. How many lie over 5 from it
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from scipy.special import entr, rel_entr, softmax
from scipy.stats import spearmanr

PERPLEXITY = 30
SCORED_ROWS = 2000
PAIR_ROWS = 1000
RARE_NEIGHBOURS = 5
TORN = 5


def squared_distances(points: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """From each of `rows` to all points. A row is infinitely far from itself."""
    for row in rows:
        distances = cdist(points[row : row + 1], points, "sqeuclidean")[0]
        distances[row] = np.inf
        yield distances


def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    count = min(count, len(distances) - 1)
    found = np.argpartition(distances, count - 1)[:count]
    return found[np.argsort(distances[found], kind="stable")]


def affinities(distances: np.ndarray) -> np.ndarray:
    """A Gaussian over one row's neighbours, with the width that gives the perplexity."""
    scaled = (distances - distances[0]) / (np.ptp(distances) or 1)

    def excess(log_precision: float) -> float:
        return float(entr(softmax(-np.exp(log_precision) * scaled)).sum() - np.log(PERPLEXITY))

    if excess(-25) <= 0:
        return softmax(0 * scaled)
    return softmax(-np.exp(25 if excess(25) >= 0 else brentq(excess, -25, 25)) * scaled)


def rare(points: np.ndarray, groups: np.ndarray) -> float:
    rows = np.flatnonzero(groups)
    near = KDTree(points, balanced_tree=False).query(points[rows], RARE_NEIGHBOURS + 1)[1][:, 1:]
    own = (groups[near] == groups[rows, None]).mean(1)
    return round(min(float(own[groups[rows] == g].mean()) for g in np.unique(groups[rows])), 4)


def tears(points: np.ndarray, before: np.ndarray) -> int:
    return int((np.linalg.norm(points - points[before], axis=1) > TORN).sum())


def worst_points(data: Path, points: np.ndarray) -> dict[str, float]:
    """The scores for which a file lies beside the input."""
    files = {rare: data.with_suffix(".groups.npy"), tears: data.with_suffix(".before.npy")}
    return {
        judge.__name__: judge(points, np.load(file))
        for judge, file in files.items()
        if file.exists()
    }


class Scorer:
    def __init__(self, data: np.ndarray) -> None:
        data = np.ascontiguousarray(data, np.float64)
        self.count = len(data)
        self.rows = np.random.default_rng(0).choice(len(data), min(len(data), SCORED_ROWS), False)
        self.pair_distances = pdist(data[self.rows[:PAIR_ROWS]])
        self.neighbours, self.p = [], []
        for distances in squared_distances(data, self.rows):
            self.neighbours.append(nearest(distances, 3 * PERPLEXITY))
            self.p.append(affinities(distances[self.neighbours[-1]]))

    def score(self, points: np.ndarray) -> dict[str, float]:
        points = np.ascontiguousarray(points, np.float64)
        if len(points) != self.count or not np.isfinite(points).all():
            raise ValueError(f"the map does not have {self.count} finite rows")
        row_sums, weights, kept = [], [], []
        for near, distances in zip(
            self.neighbours, squared_distances(points, self.rows), strict=True
        ):
            kernel = 1 / (1 + distances)
            row_sums.append(kernel.sum())
            weights.append(kernel[near])
            kept.append(np.isin(near[:10], nearest(distances, 10)).mean())
        cost = rel_entr(self.p, np.array(weights) / np.mean(row_sums)).sum(1).mean()
        cpd = spearmanr(self.pair_distances, pdist(points[self.rows[:PAIR_ROWS]]))[0]
        scores = {"cost": cost, "knn": np.mean(kept), "cpd": cpd}
        return {name: round(float(value), 4) for name, value in scores.items()}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    scorer = Scorer(np.load(sys.argv[1]))
    for name in sys.argv[2:]:
        points = np.load(name)
        scores = scorer.score(points) | worst_points(Path(sys.argv[1]), points)
        print(json.dumps({"map": name, **scores}), flush=True)

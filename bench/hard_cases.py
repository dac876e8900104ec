"""Inputs whose maps can be wrong while every average score is good.

    hard_cases.py FOLDER [COMMON.npy]

Writes each with the file that makes quality.py score its rare groups or tears. The rare groups are
made among the rows of COMMON.npy, or else among generated ones.
"""

import sys
from pathlib import Path

import numpy as np

import common

RARE_SIZES = (12, 20, 50, 100, 300)


def with_rare_groups(
    usual: np.ndarray, seed: int, far: float = 10, sizes: tuple[int, ...] = RARE_SIZES
) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of `usual` are moved far along a new axis for each group, and all are rotated.

    Returns the rows, and each row's group, which is 0 for the usual ones.
    """
    random = np.random.default_rng(seed)
    counts = [len(usual) - sum(sizes), *sizes]
    groups = random.permutation(np.repeat(np.arange(len(counts)), counts))
    added = 0.1 * random.standard_normal((len(usual), len(sizes)), np.float32)
    rare = np.flatnonzero(groups)
    added[rare, groups[rare] - 1] += far
    rows = np.hstack([usual, added], dtype=np.float32)
    rotation = np.linalg.qr(random.normal(size=(rows.shape[1], rows.shape[1])))[0]
    return rows @ rotation.astype(np.float32), groups


# Each of these returns the rows, and for each the row before it on its path, or itself.


def walk(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A random walk in 30 columns."""
    return tree(rows, seed, branches=1)


def tree(rows: int, seed: int, branches: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """Random walks, each of which starts on an earlier one."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(rows, 30))
    before = np.maximum(np.arange(rows) - 1, 0)
    for branch in np.array_split(np.arange(rows), branches):
        if branch[0] > 0:
            before[branch[0]] = random.integers(branch[0])
            points[branch[0]] += points[before[branch[0]]]
        points[branch] = np.cumsum(points[branch], 0)
    return points.astype(np.float32), before


def line(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A smooth curve that winds through 20 columns, with noise of a few steps around it."""
    random = np.random.default_rng(seed)
    turns, phases = random.uniform(0.5, 6, 20), random.uniform(0, 2 * np.pi, 20)
    points = np.sin(2 * np.pi * np.linspace(0, 1, rows)[:, None] * turns + phases)
    step = np.linalg.norm(np.diff(points, axis=0), axis=1).mean()
    points += step * random.normal(size=points.shape)
    return points.astype(np.float32), np.maximum(np.arange(rows) - 1, 0)


def shuffled(points: np.ndarray, before: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The same paths, with rows whose order gives nothing away."""
    order = np.random.default_rng(seed).permutation(len(points))
    return points[order], np.argsort(order)[before[order]]


PATHS = {make.__name__: make for make in (walk, line, tree)}


def write_all(folder: Path, usual: np.ndarray, seed: int = 0) -> list[Path]:
    """Returns the inputs' files. Paths are as long as `usual`, up to 100,000 rows."""
    rows = min(len(usual), 100_000)
    cases = {"rare": (*with_rare_groups(usual, seed), "groups")}
    cases |= {name: (*shuffled(*make(rows, seed), seed), "before") for name, make in PATHS.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, (points, truth, kind) in cases.items():
        np.save(folder / f"{name}.npy", points)
        np.save(folder / f"{name}.{kind}.npy", truth)
    return [folder / f"{name}.npy" for name in cases]


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    given = np.load(sys.argv[2]) if len(sys.argv) == 3 else common.generate(100_000, 11) / 2
    print(*write_all(Path(sys.argv[1]), given), sep="\n")

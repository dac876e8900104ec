"""The least time that a feature could take, by a simple model. Each docstring is printed.

A floor leaves out all but the plainest work, in single precision. It ranks features: it neither
promises what tuning would gain, nor binds a method that skips some of that work.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from timing.rates import Rates


@dataclass
class Facts:
    """What is known of one call once it has run."""

    rates: Rates
    rows: int
    cols: int
    input_bytes: int
    output_bytes: int
    output_files: int
    report: dict[str, Any]
    seconds_of: Callable[[str], float]
    """The time of another feature in the C++ library."""

    def work(self, flops: float = 0, memory: float = 0) -> float:
        return flops / self.rates.flops + memory / self.rates.memory


Floor = Callable[[Facts], float]


def reading(facts: Facts) -> float:
    """The input's bytes are read from memory and written to it, once."""
    return facts.work(memory=2 * facts.input_bytes)


def column(facts: Facts) -> float:
    """Sixteen bytes a point pass through memory."""
    return facts.work(memory=16 * facts.rows)


def writing(facts: Facts) -> float:
    """The output's bytes and files go to the disk."""
    return facts.output_bytes / facts.rates.disk + facts.output_files * facts.rates.flush


def picture(facts: Facts) -> float:
    """*column* and *writing*, with 100 operations for each of a million pixels."""
    return column(facts) + writing(facts) + facts.work(flops=1e8)


def product(facts: Facts) -> float:
    """*reading*, and two products of the input with 50 directions."""
    return reading(facts) + facts.work(flops=50 * facts.input_bytes)


def search(facts: Facts) -> float:
    """A multiply-add a column for each pair in the probed lists, and 8 bytes a neighbour."""
    found = facts.report["search"]
    share = 0 if found["supplied"] else found["probes"] / found["lists"] if found["lists"] else 1
    cols = facts.report["pca"] or facts.cols
    return facts.work(2 * facts.rows**2 * share * cols, 8 * facts.rows * found["neighbours"])


def affinities(facts: Facts) -> float:
    """100 operations and 16 bytes a neighbour, and 8 bytes an edge."""
    neighbours = facts.rows * facts.report["search"]["neighbours"]
    return facts.work(100 * neighbours, 16 * neighbours + 8 * facts.report["affinities"]["edges"])


def step(facts: Facts, share: float = 1) -> float:
    """8 bytes an edge, and 64 bytes and 500 operations a point."""
    edges = facts.report["affinities"]["edges"]
    return facts.work(500 * facts.rows, 8 * share * edges + 64 * facts.rows)


def descent(facts: Facts) -> float:
    """A *step* for each of the schedule's, over a third of the edges if it is `fast`."""
    schedule = facts.report["descent"]["schedule"]
    return schedule["steps"] * step(facts, 1 / 3 if schedule["kind"] == "fast" else 1)


def job(facts: Facts) -> float:
    """*reading*, *search*, *affinities* and *descent*."""
    return reading(facts) + search(facts) + affinities(facts) + descent(facts)


def scan(facts: Facts) -> float:
    """A multiply-add a column, in the input and on the map, from each scored row to all rows."""
    scored = facts.rows if facts.rows <= 20_000 else 3000
    return facts.work(flops=2 * scored * facts.rows * (facts.cols + 2))


def short_scan(facts: Facts) -> float:
    """The same as *scan*, from 250 rows."""
    return facts.work(flops=2 * min(250, facts.rows) * facts.rows * (facts.cols + 2))


def pairs(facts: Facts) -> float:
    """A multiply-add a column and 16 bytes for each pair among 1,000 rows."""
    count = min(1000, facts.rows) ** 2 / 2
    return facts.work(2 * count * (facts.cols + 2), 16 * count)


def near(facts: Facts) -> float:
    """Each point's ten neighbours are fetched from the map, a cache line each."""
    return facts.work(memory=640 * facts.rows)


def reply(facts: Facts) -> float:
    """One request over the loopback, with its answer's bytes."""
    return facts.rates.trip + facts.output_bytes / facts.rates.socket


def edit(facts: Facts) -> float:
    """One request over the loopback, *column*, and one flush of a file."""
    return facts.rates.trip + column(facts) + facts.rates.flush


def times(factor: float, feature: str, extra: Floor | None = None) -> Floor:
    """A floor from the time of another feature."""

    def floor(facts: Facts) -> float:
        return factor * facts.seconds_of(feature) + (extra(facts) if extra else 0)

    floor.__name__ = f"C++ {feature}" + (f" × {factor:.3g}" if factor != 1 else "")
    floor.__name__ += f" + {extra.__name__}" if extra else ""
    return floor


def wrapping(facts: Facts) -> float:
    """What a command adds to a call: an empty process, *reading* and *writing*."""
    return facts.rates.process + reading(facts) + writing(facts)


MODELS = [
    *(reading, column, writing, picture, product, search, affinities, step, descent, job),
    *(scan, short_scan, pairs, near, reply, edit, wrapping),
]

"""The results, as one table with the largest gap first, and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import common
from timing import floors
from timing.rates import Rates

VERSION = 1


@dataclass
class Row:
    feature: str
    rows: int
    interface: str
    seconds: float
    floor: str
    floor_seconds: float
    data: str = ""
    peak_bytes: int | None = None
    wraps: bool = False
    """Whether it goes through a call that is also timed in the library."""
    peer: str | None = None
    peer_seconds: float | None = None
    scores: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def beside(self) -> tuple[str, float]:
        """The fastest peer or else the floor. For a wrapper, a peer would hide what it adds."""
        if self.peer and self.peer_seconds and not self.wraps:
            return self.peer, self.peer_seconds
        return f"floor: {self.floor}", self.floor_seconds

    @property
    def gap(self) -> float:
        return self.seconds / self.beside[1]


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{1000 * seconds:.3g} ms" if seconds >= 1e-5 else f"{1e6 * seconds:.2g} µs"


class Results:
    def __init__(self, folder: Path, rates: Rates, device: str, keep: bool) -> None:
        self.path, self.rates, self.device = folder / "results.json", rates, device
        self.rows: dict[tuple[str, int, str], Row] = {}
        self.skipped: list[str] = []
        if keep and self.path.exists():
            earlier = json.loads(self.path.read_text())
            if [earlier[key] for key in self._origin()] != list(self._origin().values()):
                raise RuntimeError(f"{self.path} is from another machine or device; omit --keep")
            for fields in earlier["rows"]:
                del fields["gap"]
                self.add(Row(**fields))

    def _origin(self) -> dict[str, object]:
        return {"version": VERSION, "machine": common.machine(), "device": self.device}

    def add(self, row: Row) -> None:
        self.rows[row.feature, row.rows, row.interface] = row

    def _sorted(self) -> list[Row]:
        return sorted(self.rows.values(), key=lambda row: -row.gap)

    def save(self) -> None:
        rows = [{**asdict(row), "gap": row.gap} for row in self._sorted()]
        rest = {"rates": asdict(self.rates), "rows": rows, "skipped": self.skipped}
        common.write_json(self.path, {**self._origin(), **rest})
        self.path.with_suffix(".md").write_text(str(self))

    def __str__(self) -> str:
        header = ["Gap", "Feature", "Points", "Interface", "Time", "Beside", "Its time"]
        scored = any(row.scores for row in self.rows.values())
        lines = [_cells(row) + [_scores(row)] * scored for row in self._sorted()]
        legend = [f"- *{model.__name__}*: {model.__doc__}" for model in floors.MODELS]
        parts = [
            common.markdown_table(header + ["Scores"] * scored, lines),
            f"On {common.machine()}, with --device {self.device}. The gap is warpsne's time over "
            f"the other's. Floors are estimates from these measured rates: {self.rates}.",
            "\n".join(legend),
            *(f"Skipped {reason}" for reason in self.skipped),
        ]
        return "\n\n".join(parts) + "\n"


def _cells(row: Row) -> list[str]:
    gap = f"{row.gap:,.0f}×" if row.gap >= 10 else f"{row.gap:.2g}×"
    name, seconds = row.beside
    times = _duration(row.seconds), _duration(seconds)
    return [gap, row.feature, f"{row.rows:,}", row.interface, times[0], name, times[1]]


def _scores(row: Row) -> str:
    return "; ".join(
        f"{tool}: " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
        for tool, figures in row.scores.items()
    )

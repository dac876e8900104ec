"""Draws cost and KNN against time, for warpsne's schedules at several lengths and for the peers.

Times are those of whole processes. The figures go beside the build, as results.json.
"""

import argparse
import json
import statistics
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from PIL import Image

import common
import compare

# Shares of each schedule's usual steps. `opt-sne` chooses its own.
LENGTHS = {"fast": (0.5, 0.75, 1, 1.5, 3), "classic": (0.5, 0.75, 1), "opt-sne": (1,)}
# Okabe and Ito's colours, which read without colour vision.
STYLES = [
    ("#0072b2", "o"),
    ("#009e73", "s"),
    ("#56b4e9", "D"),
    ("#d55e00", "^"),
    ("#cc79a7", "v"),
    ("#e69f00", "P"),
    ("#000000", "X"),
]


@dataclass
class Point:
    tool: str
    steps: int | None
    usual: bool
    seconds: float
    map: str
    scores: dict[str, float] = field(default_factory=dict)


def run_schedule(data: Path, schedule: str, options: argparse.Namespace) -> list[Point]:
    def run(share: float, *more: object) -> tuple[Point, dict[str, int]]:
        target = options.output / f"{schedule}.{share}.npy"
        report = target.with_suffix(".json")
        arguments = ["embed", data, "-o", target, "--report", report, "--schedule", schedule, *more]
        arguments += ["--device", options.device]
        seconds = statistics.median(
            common.warpsne(*arguments).seconds for _ in range(options.repeats)
        )
        used = json.loads(report.read_text())["descent"]["schedule"]
        return Point(f"warpsne {schedule}", used["steps"], share == 1, seconds, str(target)), used

    usual, plan = run(1)

    def stretched(share: float) -> Point:
        steps, early = (round(share * plan[name]) for name in ("steps", "early_steps"))
        return run(share, "--steps", steps, "--early-steps", min(early, plan["early_steps"]))[0]

    return [usual if share == 1 else stretched(share) for share in LENGTHS[schedule]]


def draw(points: list[Point], title: str, target: Path) -> None:
    figure = Figure((9.6, 3.9), layout="constrained")
    measures = {"cost": "Cost (lower is better)", "knn": "KNN (higher is better)"}
    tools = list(dict.fromkeys(point.tool for point in points))
    for axes, (measure, label) in zip(figure.subplots(1, 2), measures.items(), strict=True):
        for tool, (colour, marker) in zip(tools, STYLES, strict=False):
            own = [point for point in points if point.tool == tool]
            places = [(point.seconds, point.scores[measure]) for point in own]
            axes.plot(*zip(*places, strict=True), c=colour, marker=marker, mfc="white", lw=1.2)
            for number, (point, place) in enumerate(zip(own, places, strict=True)):
                if point.usual:
                    axes.plot(*place, marker, c=colour, label=tool if measure == "cost" else None)
                # Numbers take turns on the two sides of their line, where marks lie close.
                side = -1 if number % 2 == 0 else 1
                rise = side if measure == "cost" else -side
                text = {
                    "xytext": (5 * side, 7 * rise - 3),
                    "ha": "right" if side < 0 else "left",
                    "fontsize": 8,
                }
                axes.annotate(
                    str(point.steps) if len(own) > 1 else "",
                    place,
                    textcoords="offset points",
                    **text,
                )
        axes.set(xscale="log", xlabel="Seconds", ylabel=label)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(0.1)
        axes.grid(color="0.92")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"{title}. Numbers are steps; filled marks are defaults", fontsize=10)
    figure.savefig(target, dpi=100)
    Image.open(target).convert("RGB").quantize(128, dither=Image.Dither.NONE).save(target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("input", nargs="?", type=Path, help="a .npy file [Fashion-MNIST in 50 components]")
    add("--picture", type=Path, help="[time-against-quality.png in the output folder]")
    add("-o", "--output", type=Path, default=Path("build/bench/time-against-quality"))
    compare.add_shared_options(parser)
    options = parser.parse_args()
    data: Path = options.input or common.fashion_mnist_50()
    options.output.mkdir(parents=True, exist_ok=True)

    points = [point for schedule in LENGTHS for point in run_schedule(data, schedule, options)]
    for peer in options.peers:
        run = compare.run_peer(data, peer, options)
        points.append(Point(run.tool, None, True, run.seconds, run.map))
    maps = [Path(point.map) for point in points]
    for point, scores in zip(points, common.score(data, maps, options.judge), strict=True):
        point.scores = scores
    summary = {"version": 1, "machine": common.machine(), "points": list(map(asdict, points))}
    common.write_json(options.output / "results.json", summary)
    rows, cols = np.load(data, mmap_mode="r").shape
    picture = options.picture or options.output / "time-against-quality.png"
    draw(points, f"{data.stem} ({rows:,} × {cols}) on {common.machine()}", picture)
    print(f"Wrote {picture}")


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, FileNotFoundError) as error:
        sys.exit(str(error))

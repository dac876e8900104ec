"""Chooses the constants of the `fast` schedule, in host/engine/fast_constants.hpp.

A copy of the checkout is built with each constant lowered, and then raised. A value passes if no
map falls below the floors, which are set by the present constants. A passing value is kept for the
next constant's trials if it saves more than the clock's noise.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import common
import hard_cases
import quality

HEADER = Path("host/engine/fast_constants.hpp")
CONSTANT = re.compile(r"(inline constexpr double )(\w+) = ([\d.]+);")
FACTORS = (0.7, 1.4)
LEAST_SAVING = 0.05

Scores = dict[str, float]


@dataclass
class Trial:
    seconds: float
    """Of the layouts and descents."""
    scores: dict[str, Scores]
    """For each input, the mean over the seeds."""

    def faults(self, floor: "Trial") -> list[str]:
        found = []
        for name, own in self.scores.items():
            usual = floor.scores[name]
            failed = {
                "cost": own["cost"] > usual["cost"] + 0.005,
                "knn": own["knn"] < usual["knn"] - 0.003,
                "cpd": own["cpd"] < usual["cpd"] - 0.02,
                "rare": own.get("rare", 1) < min(usual.get("rare", 1), 0.95),
                "tears": own.get("tears", 0) > usual.get("tears", 0) + 2,
            }
            found += [f"{name} {score}" for score, fails in failed.items() if fails]
        return found


class TrialBuild:
    """A copy of the checkout, whose constants can be changed."""

    def __init__(self, folder: Path, inputs: list[Path], seeds: int) -> None:
        self.folder, self.seeds = folder, seeds
        self.scorers = {path: quality.Scorer(np.load(path)) for path in inputs}
        for part in ("cmake", "host", "include", "tools"):
            shutil.rmtree(folder / part, ignore_errors=True)
            shutil.copytree(common.TOP / part, folder / part)
        for part in ("CMakeLists.txt", "CMakePresets.json"):
            shutil.copy(common.TOP / part, folder)
        self.run("cmake", "--preset", "release", "-DWARPSNE_CUDA=OFF")

    def run(self, *command: object) -> None:
        words = [str(word) for word in command]
        subprocess.run(words, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def trial(self, values: dict[str, float]) -> Trial:
        text = (common.TOP / HEADER).read_text()
        changed = CONSTANT.sub(lambda found: f"{found[1]}{found[2]} = {values[found[2]]};", text)
        (self.folder / HEADER).write_text(changed)
        self.run("cmake", "--build", "build", "--target", "warpsne_cli")
        result = Trial(0, {})
        for path in self.scorers:
            runs = [self.embed(path, seed) for seed in range(self.seeds)]
            means = {key: statistics.mean(run[key] for run in runs) for key in runs[0]}
            result.seconds += min(run["seconds"] for run in runs)
            result.scores[path.stem] = means
        return result

    def embed(self, path: Path, seed: int) -> Scores:
        outputs = ["-o", "map.npy", "--report", "report.json", "--quiet"]
        self.run("build/bin/warpsne", "embed", path, "--device", "cpu", "--seed", seed, *outputs)
        points = np.load(self.folder / "map.npy")
        stages = json.loads((self.folder / "report.json").read_text())["stages"]
        seconds = sum(each["seconds"] for each in stages if each["stage"] in ("layout", "descent"))
        scores = self.scorers[path].score(points) | quality.worst_points(path, points)
        return scores | {"seconds": seconds}


def main() -> None:
    header = (common.TOP / HEADER).read_text()
    values = {name: float(value) for _, name, value in CONSTANT.findall(header)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("inputs", nargs="*", type=Path, help=".npy files [Fashion-MNIST, and 8,000 of its rows]")
    add("--constants", nargs="+", choices=list(values), default=list(values), metavar="NAME")
    add("--seeds", type=int, default=2)
    add("-o", "--output", type=Path, default=common.CACHE / "tuning")
    options = parser.parse_args()
    folder = options.output.resolve()

    hard = hard_cases.write_all(folder / "inputs", common.generate(60_000, 11) / 2)
    inputs = [path.resolve() for path in options.inputs]
    if not inputs:
        inputs = [common.fashion_mnist_50(), folder / "inputs" / "small.npy"]
        np.save(inputs[1], np.load(inputs[0])[:8000])
    build = TrialBuild(folder, inputs + hard, options.seeds)
    best = floor = build.trial(values)
    print(f"As they are: {floor.seconds:.2f} s", flush=True)
    for name in options.constants:
        for value in [round(values[name] * factor, 3) for factor in FACTORS]:
            if "momentum" in name and value >= 1:
                continue
            trial = build.trial(values | {name: value})
            faults = trial.faults(floor)
            print(f"{name} = {value}: {trial.seconds:.2f} s;", ", ".join(faults) or "passes")
            if faults or trial.seconds > (1 - LEAST_SAVING) * best.seconds:
                continue
            # The machine's speed drifts, so the value to beat is timed again.
            best = build.trial(values)
            if trial.seconds < (1 - LEAST_SAVING) * best.seconds:
                best, values[name] = trial, value
    print("Chosen:", *(f"{name} = {values[name]}" for name in options.constants), sep="\n  ")


if __name__ == "__main__":
    main()

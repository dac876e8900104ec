"""The GPU check: conformance, compute-sanitizer, repeatability and stage times, as JSON.

Runs from the folder that pack.py made, with nothing but Python's standard library.
Exits with 0 if every step passed, 1 if one failed, and 3 if one could not be run or finished.
"""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
import json
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from runner import PACK, Details, NotPassed, Runner

WARPSNE, PROBE = PACK / "bin/warpsne", PACK / "bin/warpsne_probe"
CONFORMANCE = PACK / "bin/conformance_tests"
PLATFORMS = {"cuda": "card", "emulator": "emulated", "cpu": "cpu_*"}
SANITIZER_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
# Between them, these reach the kernels that a small 2-D run does not.
SANITIZED_TESTS = ("ACardReplaysItsStepsAsGraphs", "HubsStepAsTheOracleSays")
COLUMNS = {70_000: 50, 327_457: 39, 1_000_000: 50, 10_000_000: 39}


class Check(Runner):
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.output: Path = options.output
        self.scratch, self.device, self.sizes = scratch, options.device, sorted(options.sizes)
        self.manifest = json.loads((PACK / "manifest.json").read_text())
        heading = {"commit": self.manifest["commit"], "device": self.device}
        super().__init__(self.output, options.seconds, heading, resume=options.scikit_learn)
        self.env["WARPSNE_REQUIRE_GPU"] = "1" if self.device == "cuda" else "0"
        self.env.pop("WARPSNE_CUDA_CACHE", None)
        self.env.pop("WARPSNE_CUDA_MODULE", None)
        if self.device == "emulator":
            self.env["WARPSNE_CUDA_MODULE"] = str(PACK / "lib/libwarpsne_cuda_emulated.so")

    def points(self, rows: int) -> Path:
        """The packed input of so many rows, or else a generated one."""
        for name, count in self.manifest["rows"].items():
            if count == rows:
                return PACK / "data" / name
        path = self.scratch / f"generated-{rows}.npy"
        if not path.exists():
            self.run(PROBE, "generate", rows, COLUMNS.get(rows, 39), path)
        return path

    def machine(self) -> Details:
        return {"info": self.run(WARPSNE, "info").splitlines()}

    def tests(self, *names: str) -> list[object]:
        chosen = ":".join(f"*.{name}/{PLATFORMS[self.device]}" for name in names)
        return [CONFORMANCE, f"--gtest_filter={chosen}", "--gtest_brief=1"]

    def conformance(self) -> Details:
        report = self.scratch / "conformance.json"
        self.run(*self.tests("*"), f"--gtest_output=json:{report}")
        suites = json.loads(report.read_text())["testsuites"]
        results = [test["result"] for suite in suites for test in suite["testsuite"]]
        if "COMPLETED" not in results:
            raise NotPassed("failed", "no test ran")
        return {"tests": results.count("COMPLETED"), "skipped_tests": results.count("SKIPPED")}

    def embed(self, rows: int, *arguments: object) -> list[object]:
        target = ["-o", self.scratch / "map.npy", "--device", engine_device(self.device), "--quiet"]
        return [WARPSNE, "embed", self.points(rows), *target, *arguments]

    def sanitizer(self, tool: str) -> Details:
        # Enough rows for the mesh, and few steps, since racecheck is a hundred times slower.
        few = ("--pca", 10, "--search", "lists", "--steps", 24, "--early-steps", 12)
        rows = 12_000 if self.device == "cuda" else min(12_000, self.sizes[0])
        commands = [self.embed(rows, *few), self.tests(*SANITIZED_TESTS)]
        # A reused block would hide reads of fresh memory, and writes just past an array.
        env = {**self.env, "WARPSNE_CUDA_CACHE": "0"}
        if self.device != "cuda":
            for command in commands:
                self.run(*command, env=env)
            return {"status": "rehearsed", "reason": "without the tool, which needs a card"}
        program = shutil.which("compute-sanitizer") or shutil.which(
            "/usr/local/cuda/bin/compute-sanitizer"
        )
        if program is None:
            raise NotPassed("unavailable", "compute-sanitizer is not on PATH")
        watch = (program, "--tool", tool, "--error-exitcode", 9)
        try:
            outputs = [self.run(*watch, *command, env=env) for command in commands]
        except NotPassed as outcome:
            if "Device not supported" in self.log.read_text():
                raise NotPassed("unavailable", "compute-sanitizer refuses this device") from outcome
            raise
        return {"summary": [line for out in outputs for line in out.strip().splitlines()[-1:]]}

    def repeatability(self, rows: int) -> Details:
        digests = []
        for threads in (1, 2, 7):
            self.run(*self.embed(rows, "--threads", threads))
            digests.append(hashlib.sha256((self.scratch / "map.npy").read_bytes()).hexdigest())
        if len(set(digests)) > 1:
            raise NotPassed("failed", f"three runs gave different maps: {digests}")
        return {"rows": rows, "runs": len(digests), "sha256": digests[0]}

    def timing(self, rows: int, device: str) -> Details:
        data = self.points(rows)
        real = data.parent == PACK / "data"
        folder = self.output if real and device == self.device else self.scratch
        target = folder / f"{data.stem}.{device}.npy"
        result = {"rows": rows, "device": device, "input": data.name, "generated": not real}
        if device == "scikit-learn":
            result |= self.time_scikit_learn(data, target)
        else:
            result |= json.loads(self.run(PROBE, "time", engine_device(device), data, target))
        if rows <= 1_000_000 and target.exists():
            scores = self.run(WARPSNE, "score", data, target, "--json", "--quiet")
            result["scores"] = json.loads(scores)
        return result

    def time_scikit_learn(self, data: Path, target: Path) -> Details:
        if importlib.util.find_spec("sklearn") is None:
            raise NotPassed("unavailable", "this Python has no scikit-learn")
        started = time.monotonic()
        command = (sys.executable, PACK / "time_scikit_learn.py", data, target)
        try:
            # The pack's BLAS and OpenMP must not replace its own.
            return dict(json.loads(self.run(*command, env=dict(os.environ))))
        except NotPassed as outcome:
            if outcome.args[0] != "unfinished":
                raise
            return {"status": "outlasted", "longer_than": time.monotonic() - started}


def engine_device(device: str) -> str:
    return "cpu" if device == "cpu" else "cuda"


def print_times(steps: dict[str, Details]) -> None:
    runs = sorted((step for step in steps.values() if "input" in step), key=lambda run: run["rows"])
    spent = [run.get("report", {}).get("stages", []) for run in runs]
    stages = list(dict.fromkeys(entry["stage"] for entries in spent for entry in entries))
    totals = ["cold", "started", "warm"]
    table = [["rows", "device", *totals, *stages]]
    for number, run in enumerate(runs):
        seconds = {**run, **{entry["stage"]: entry["seconds"] for entry in spent[number]}}
        cells = {name: f"{seconds[name]:.3f}" for name in totals + stages if seconds.get(name)}
        if "longer_than" in run:
            cells["started"] = f"> {run['longer_than']:.0f}"
        times = [cells.get(name, "") for name in totals + stages]
        table.append([f"{run['rows']:,}", run["device"], *times])
    print("\n" + "\n".join("".join(f"{cell:>13}" for cell in line) for line in table))


def run_steps(check: Check) -> None:
    """The most telling steps go first, and the CPU's long runs take what time is left."""
    check.step("machine", 0.05, check.machine)
    check.step("conformance", 0.3, check.conformance)
    check.step("repeatability", 0.1, partial(check.repeatability, check.sizes[0]))
    if check.device != "cpu":
        for rows in check.sizes:
            check.step(
                f"time {check.device} {rows}", 0.2, partial(check.timing, rows, check.device)
            )
    for tool in SANITIZER_TOOLS:
        check.step(f"compute-sanitizer {tool}", 0.1, partial(check.sanitizer, tool))
    for rows in check.sizes:
        check.step(f"time cpu {rows}", 1, partial(check.timing, rows, "cpu"))


def run_scikit_learn(check: Check) -> None:
    for rows in check.sizes:
        name = f"time scikit-learn {rows}"
        check.step(name, 1, partial(check.timing, rows, "scikit-learn"))
        if check.steps[name]["status"] != "passed":
            return


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=Path("gpu-check-results"), help="a folder")
    add("--device", choices=PLATFORMS, default="cuda", help="the others rehearse without a card")
    add("--sizes", nargs="+", type=int, default=list(COLUMNS), metavar="ROWS")
    add("--seconds", type=float, default=540, help="the limit for this command [540]")
    add("--scikit-learn", action="store_true", help="only time it, and add that to the results")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=".", prefix="gpu-check-") as scratch:
        check = Check(options, Path(scratch))
        (run_scikit_learn if options.scikit_learn else run_steps)(check)
    check.save(check.status())
    print_times(check.steps)
    print(f"\nThe check on {options.device}: {check.status()}. See {options.output}/gpu-check.json")
    return {"passed": 0, "failed": 1, "incomplete": 3}[check.status()]


if __name__ == "__main__":
    sys.exit(main())

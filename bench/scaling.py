"""Measures how time and memory grow with the rows, and how they shrink with MPI ranks."""

import argparse
import json
import subprocess
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

import common
import untuned


@dataclass
class Row:
    case: str
    seconds: float
    peak_bytes: int
    """Of the first rank."""
    stages: dict[str, float]
    search: dict[str, object]


def embed(case: str, data: Path, folder: Path, launcher: list[str], threads: int) -> Row:
    report = folder / "report.json"
    outputs: list[str | Path] = ["-o", folder / "map.npy", "--report", report, "--quiet"]
    resources = ["--device", "cpu", "--threads", str(threads)]
    began = time.perf_counter()
    subprocess.run([*launcher, common.WARPSNE, "embed", data, *outputs, *resources], check=True)
    seconds = time.perf_counter() - began
    figures = json.loads(report.read_text())
    stages = {each["stage"]: each["seconds"] for each in figures["stages"]}
    return Row(case, seconds, figures["peak_memory"], stages, figures["search"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1_000_000, 10_000_000])
    parser.add_argument("--wide", type=int, nargs="*", default=[], help="rows of 768 columns")
    parser.add_argument("--ranks", type=int, nargs="*", default=[1, 2], help="of one thread each")
    parser.add_argument("--data", type=Path, help="for the ranks; else a million generated points")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/bench/scaling"))
    options = parser.parse_args()
    folder: Path = options.output
    folder.mkdir(parents=True, exist_ok=True)

    rows = [embed(f"{n:,} rows", common.generated(n), folder, [], 0) for n in options.rows]
    for count in options.wide:
        np.save(folder / "wide.npy", untuned.phrases(count))
        rows.append(embed(f"{count:,} wide rows", folder / "wide.npy", folder, [], 0))
        (folder / "wide.npy").unlink()
    for ranks in options.ranks:
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        data = options.data or common.generated(1_000_000)
        rows.append(embed(f"{ranks} x 1 thread, {data.stem}", data, folder, launcher, 1))
    common.write_json(folder / "results.json", [asdict(row) for row in rows])
    for row in rows:
        print(f"{row.case}: {row.seconds:.1f} s, {row.peak_bytes / 2**30:.2f} GiB")


if __name__ == "__main__":
    main()

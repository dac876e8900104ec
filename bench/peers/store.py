"""Peers' runs in a folder, so that those that take minutes need to run only once."""

import importlib.metadata
import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

import common
from peers import PEERS


@dataclass
class Result:
    tool: str
    version: str
    seconds: float
    """Of the whole process."""
    peak_bytes: int
    machine: str
    input_sha256: str
    map: str
    stored: bool = False
    scores: dict[str, float] = field(default_factory=dict)
    call_seconds: float | None = None


def find(folder: Path, name: str, data: Path) -> Result | None:
    """An earlier run on the same data and the same kind of cores."""
    record, target = folder / f"{name}.json", folder / f"{name}.npy"
    if not record.exists():
        return None
    earlier = Result(**{**json.loads(record.read_text()), "stored": True})
    if (earlier.input_sha256, earlier.machine) != (common.digest(data), common.machine()):
        print(f"{record} is from other data or other cores", file=sys.stderr)
        return None
    if target.exists():
        earlier.map = str(target)
    elif earlier.map:
        return None
    return earlier


def run(folder: Path, name: str, peer: str, request: common.Request) -> Result:
    record, target = folder / f"{name}.json", folder / f"{name}.npy"
    version = importlib.metadata.version(PEERS[peer].distribution)
    record.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    process = common.run_script("peers/run.py", peer, {**request, "kept_map": target})
    result = Result(
        PEERS[peer].title,
        version,
        process.seconds,
        process.peak_bytes,
        common.machine(),
        common.digest(request["input"]),
        str(target) if PEERS[peer].makes_map else "",
        call_seconds=float(process.output.split()[-1]),
    )
    common.write_json(record, asdict(result))
    return result

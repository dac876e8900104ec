"""Times features at one size, each beside its peers or its floor."""

import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import common
from peers import MEDIUM, PEERS, store
from timing import floors
from timing.catalogue import FEATURES, Feature
from timing.interfaces import Interface, Timing
from timing.rates import Rates
from timing.table import Row
from timing.workspace import Workspace


def _sizes(path: Path) -> list[int]:
    files = path.rglob("*") if path.is_dir() else [path]
    return [file.stat().st_size for file in files if file.is_file()]


class Runner:
    def __init__(
        self,
        space: Workspace,
        interfaces: dict[str, Interface],
        rates: Rates,
        options: argparse.Namespace,
    ) -> None:
        self.space, self.interfaces, self.rates, self.options = space, interfaces, rates, options
        self.out: Path = options.output / "scratch"
        self.timed: dict[tuple[str, str], tuple[Timing, list[int]]] = {}
        self.peers: dict[str, list[store.Result]] = {}

    def chosen(self, feature: Feature) -> Iterator[str]:
        """The interfaces through which it is timed at this size."""
        rows, usual = self.space.rows, not self.options.exhaustive
        most = min(feature.most_rows, feature.usual_rows) if usual else feature.most_rows
        if not feature.least_rows <= rows <= most:
            return
        for name in self.options.interfaces:
            repeats_library = usual and feature.variant and rows > MEDIUM and name != "library"
            if feature.call in self.interfaces[name].calls and not repeats_library:
                yield name

    def _name(self, feature: Feature, tool: str) -> str:
        """The plain job has the name that compare.py gives it."""
        slug = "" if feature.name == "embed" else "." + re.sub(r"\W+", "-", feature.name).strip("-")
        return f"{self.space.name}.{tool}{slug}"

    def request(self, feature: Feature) -> common.Request:
        return {
            "input": self.space.file(feature.input),
            **{Path(name).stem: self.space.file(name) for name in feature.uses},
            **feature.options,
            "device": self.options.device,
            "out": self.out,
            "kept_map": self.options.output / "maps" / f"{self._name(feature, 'warpsne')}.npy",
            "repeats": self.options.repeats,
            "patience": self.options.patience,
        }

    def _time(self, feature: Feature, interface: str) -> tuple[Timing, list[int]]:
        """With the sizes of the files that it wrote."""
        if (feature.name, interface) not in self.timed:
            timing = self.interfaces[interface].time(feature.call, self.request(feature))
            self.timed[feature.name, interface] = timing, _sizes(self.out)
            shutil.rmtree(self.out)
        return self.timed[feature.name, interface]

    def _facts(self, feature: Feature, timing: Timing, written: list[int]) -> floors.Facts:
        data = self.space.file(feature.input)
        rows, cols = self.space.rows, 0
        if data.suffix == ".npy":
            rows, cols = np.load(data, mmap_mode="r").shape
        return floors.Facts(
            self.rates,
            rows,
            cols,
            max(sum(_sizes(data)), 4 * rows * cols),
            timing.reply_bytes or sum(written),
            len(written),
            timing.report,
            lambda name: self._time(FEATURES[name], "library")[0].seconds,
        )

    def _peer_runs(self, feature: Feature) -> Iterator[store.Result]:
        request, folder = self.request(feature), self.options.store
        for peer in feature.peers:
            name = self._name(feature, peer)
            wanted = {
                "none": False,
                "quick": self.space.rows <= PEERS[peer].quick_rows,
                "all": True,
            }
            if folder and (earlier := store.find(folder, name, request["input"])):
                yield earlier
            elif wanted[self.options.peers] and PEERS[peer].installed():
                try:
                    yield store.run(folder or self.options.output / "maps", name, peer, request)
                except RuntimeError as error:
                    reason = str(error).strip().splitlines()[-1]
                    print(f"{PEERS[peer].title} fails at {feature.name}: {reason}", file=sys.stderr)

    def _fastest_peer(self, feature: Feature) -> store.Result | None:
        if feature.name not in self.peers:
            self.peers[feature.name] = list(self._peer_runs(feature))
        runs = self.peers[feature.name]
        return min(runs, key=lambda run: run.call_seconds or run.seconds, default=None)

    def row(self, feature: Feature, interface: str) -> Row:
        timing, written = self._time(feature, interface)
        facts = self._facts(feature, timing, written)
        wraps = interface != "library" and feature.call in self.interfaces["library"].calls
        extra = {"command": floors.wrapping, "inspector": floors.reply}.get(interface)
        floor = floors.times(1, feature.name, extra) if wraps else feature.floor
        name = (
            floor.__name__.replace(f"C++ {feature.name}", "C++ call") if wraps else floor.__name__
        )
        row = Row(feature.name, self.space.rows, interface, timing.seconds, name, floor(facts))
        row.data, row.peak_bytes, row.wraps = self.space.name, timing.peak_bytes, wraps
        if peer := self._fastest_peer(feature):
            row.peer = peer.tool + (" (stored)" if peer.stored else "")
            row.peer_seconds = peer.call_seconds or peer.seconds
        if self.options.scores and interface == "library":
            row.scores = self._scores(feature)
        return row

    def _scores(self, feature: Feature) -> dict[str, dict[str, float]]:
        """Of warpsne's map and its peers', by tool."""
        request = self.request(feature)
        maps = {"warpsne": request["kept_map"]}
        maps |= {run.tool: Path(run.map) for run in self.peers[feature.name] if run.map}
        if feature.call == "place":
            points = {tool: np.load(path) for tool, path in maps.items()}
            earlier = np.load(request["earlier_run"] / "map.npy")
            points["warpsne"] = np.vstack([earlier, points["warpsne"]])
            labels = self.space.load("labels.npy")
            return {tool: _accuracy(each, labels, self.space.cut) for tool, each in points.items()}
        if feature.call != "embed" or "metric" in feature.options:
            return {}
        figures = common.score(request["input"], list(maps.values()), self.options.judge)
        return dict(zip(maps, figures, strict=True))


def _accuracy(points: np.ndarray, labels: np.ndarray, cut: int) -> dict[str, float]:
    """How often the mapped points nearest to a placed one have its label."""
    from scipy.spatial import cKDTree

    near = labels[cKDTree(points[:cut]).query(points[cut:], 10)[1]]
    votes = np.array([np.bincount(row).argmax() for row in near])
    return {
        "nearest label": float(np.mean(near[:, 0] == labels[cut:])),
        "vote of ten": float(np.mean(votes == labels[cut:])),
    }

"""Includes point one way: tools -> public API -> host layer -> back-end interface <- back ends."""

import re
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
# A file is in the first layer that has a prefix of its path.
LAYERS = {
    "back-end interface": ("include/warpsne/detail/backend", "include/warpsne/detail/stepper"),
    "helpers": ("include/warpsne/detail/",),
    "API": ("include/",),
    "CPU": ("host/cpu/",),
    "CUDA": ("cuda/",),
    "host": ("host/",),
    "tools": ("tools/",),
}
SHARED = {"back-end interface", "helpers", "API"}
MAY_INCLUDE = {
    "back-end interface": SHARED,
    "helpers": SHARED,
    "API": {"API"},
    "CPU": SHARED | {"CPU"},
    "CUDA": SHARED | {"CUDA"},
    "host": SHARED | {"host"},
    "tools": {"tools", "API", "helpers"},
}
# The one place that opens a back end.
OPENS_THE_CPU = ("host/engine/context.cpp", "host/cpu/backend.hpp")


def layer_of(name):
    return next(layer for layer, prefixes in LAYERS.items() if name.startswith(prefixes))


def includes_of(path):
    for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
        for candidate in (name, f"include/{name}"):
            if (TOP / candidate).exists():
                yield candidate


@pytest.mark.parametrize("folder", ["include", "host", "cuda", "tools"])
def test_includes_point_one_way(folder):
    edges = [
        (str(path.relative_to(TOP)), included)
        for path in (TOP / folder).rglob("*")
        if path.suffix in {".cpp", ".hpp", ".cu", ".cuh"}
        for included in includes_of(path)
    ]
    assert edges
    wrong = [edge for edge in edges if layer_of(edge[1]) not in MAY_INCLUDE[layer_of(edge[0])]]
    assert set(wrong) <= {OPENS_THE_CPU}

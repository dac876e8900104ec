"""Keyword options. They are named as on the command line, and None always means the default."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warpsne.errors import notify
from warpsne.progress import Progress, is_watched

if TYPE_CHECKING:
    from warpsne.sampling import SampleMap

Floats = NDArray[np.float32]
AnyPath = str | PathLike[str]
Metric = Literal["euclidean", "cosine", "correlation", "manhattan", "chebyshev"]


class Resources(TypedDict, total=False):
    """The options that every long call takes; see `Options`."""

    device: Literal["auto", "cpu", "cuda"] | None
    threads: int | None
    memory: int | None
    progress: bool | Callable[[str, float], object] | None


class SearchOptions(Resources, total=False):
    """The options of a neighbour search; see `Options`."""

    metric: Metric | None
    search: Literal["auto", "exact", "lists"] | None
    recall: float | None
    seed: int | None


class Options(SearchOptions, total=False):
    """The keyword options of `embed`, `Optimiser` and their relatives, with defaults in brackets.

    The map
        perplexity: the size of neighbourhoods; several are averaged [30]
        dims: 1, 2 or 3 [2]
        pca: reduce to so many principal components first [none; 50 for sparse input]
        start: "pca", "random", or an array of positions ["pca"]
        seed: the same seed gives the same map [0]
        diagnostics: also keep the cost curve, and what makes `Embedding.diagnostics` quick [False]
    Neighbours
        metric: "euclidean", "cosine", "correlation", "manhattan" or "chebyshev" ["euclidean"]
        search: "auto", "exact" or "lists" ["auto"]
        recall: the share of true neighbours that lists must find [0.98; of the affinity, if wide]
        neighbours: for each point [3 × perplexity]
        squared, uniform: supplied distances are squared; weigh supplied neighbours alike [False]
    Descent
        schedule: "fast", "classic" or "opt-sne" ["fast"]
        steps, early_steps: all steps, and the early ones among them [from the schedule]
        early_exaggeration, late_exaggeration: factors on attraction [12, 1]
        late_start: the step at which late exaggeration starts [after the early phase]
        learning_rate: as in openTSNE, so four times scikit-learn's [rows / exaggeration]
        early_momentum, momentum, max_step: [from the schedule]
        dof: degrees of freedom; below 1, finer clusters split [1]
        snapshot, snapshot_every: a function of (step, map), and how often it is called
    Sample-to-full
        sample: a rate (float), a number of rows (int), or "auto"
        sample_preset: "fast", "poster" or "kobak-berens" ["fast"]
        sample_perplexity, sample_steps: for the sample's own descent
        sample_graph: "direct", "dijkstra-distance" or "dijkstra-affinity" ["direct"]
        scale_perplexity: refine at the sample perplexity divided by the rate [False]
        anchors: a row starts at the median of so many nearest sampled rows
        graph, graph_neighbours, graph_perplexity: the folder and settings of the graph of all rows
        extend: a `SampleMap` to go on from
    Resources
        device: "auto", "cpu" or "cuda" ["auto"]
        threads: [what the affinity, the cgroup and Slurm allow]
        memory: refuse a job that needs more bytes than this [what is free]
        progress: True, False, or a function of (phase, fraction) [on in terminals and notebooks]
    """

    perplexity: float | Sequence[float] | None
    dims: int | None
    pca: int | None
    start: Literal["pca", "random"] | ArrayLike | None
    diagnostics: bool | None
    neighbours: int | None
    squared: bool | None
    uniform: bool | None
    schedule: Literal["fast", "classic", "opt-sne"] | None
    steps: int | None
    early_steps: int | None
    early_exaggeration: float | None
    late_exaggeration: float | None
    late_start: int | None
    learning_rate: float | None
    early_momentum: float | None
    momentum: float | None
    max_step: float | None
    dof: float | None
    snapshot: Callable[[int, Floats], object] | None
    snapshot_every: int | None
    sample: float | Literal["auto"] | None
    sample_preset: Literal["fast", "poster", "kobak-berens"] | None
    sample_perplexity: float | Sequence[float] | None
    sample_steps: int | None
    sample_graph: Literal["direct", "dijkstra-distance", "dijkstra-affinity"] | None
    scale_perplexity: bool | None
    anchors: int | None
    graph: AnyPath | None
    graph_neighbours: int | None
    graph_perplexity: float | None
    extend: "SampleMap | None"


def keywords(options: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, Any]:
    """Options as the library takes them, with the callbacks for progress and notices."""
    given = {**(options or {}), **more, "notice": notify}
    progress = given.get("progress")
    if not callable(progress):
        wanted = is_watched() if progress is None else progress
        given["progress"] = Progress() if wanted else None
    if given.get("start") is not None and not isinstance(given["start"], str):
        given["start"] = as_map(given["start"])
    return given


def as_map(points: Any) -> Floats:
    """Positions as a contiguous matrix. An `Embedding` or a `Placement` stands for its map."""
    positions = getattr(points, "map", points)
    array = np.ascontiguousarray(points if callable(positions) else positions, np.float32)
    return array[:, None] if array.ndim == 1 else array

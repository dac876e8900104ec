"""A finished map, and what can be done with one."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from warpsne import _core
from warpsne.aliases import AnyPath, Floats
from warpsne.card_arrays import on_host
from warpsne.columns import table_of
from warpsne.dataset import (
    Dataset,
    as_dataset,
    dataset_of,
    for_library,
    is_sparse,
    joined,
    with_column,
)
from warpsne.errors import InputError
from warpsne.open_run import open_run
from warpsne.options import Options, Resources, as_map, keywords
from warpsne.stages import Neighbours, Pca


@dataclass(eq=False)
class Diagnostics:
    """Where a map can be trusted.

    Attributes:
        density: 1 / sigma for each point
        preservation: for each point, the Jaccard index of its `neighbours` nearest in the input
            and on the map
        curve: the mean of that index for k = 1, 2, ...
        shepard: pairs of points, counted by distance in the input (rows) and on the map (columns)
        cost_curve: pairs of a step and the KL divergence, if `diagnostics=True` was given
    """

    density: Floats
    preservation: Floats
    neighbours: int
    curve: NDArray[np.float64]
    shepard: NDArray[np.uint64]
    cost_curve: list[tuple[int, float]]


@dataclass(eq=False)
class Placement:
    """New points on a map that did not move.

    Attributes:
        nearest: the nearest mapped point of each, in the data's space
        remoteness: how far each is from the mapped data; up to 1 is usual
        far_rows: the points that are unlike any mapped one, whose places mean little
        reference: the map that they were placed on
        neighbours: the mapped points that pulled on each
        mapped: the embedding that they were placed on, as it was then
    """

    map: Floats
    nearest: NDArray[np.uint32]
    remoteness: Floats
    far_rows: NDArray[np.uint32]
    report: dict[str, Any]
    dataset: Dataset
    reference: Floats
    neighbours: Neighbours
    mapped: "Embedding"

    @cached_property
    def predictions(self) -> dict[str, NDArray[Any]]:
        """`predicted_NAME` and `NAME_confidence`, for the map's label and for its clusters."""
        return table_of(open_run(self.mapped).predict(self))

    def joined(self) -> "Embedding":
        """The mapped and the new points as one map, where the column "placed" tells them apart."""
        return run_of(open_run(self.mapped).join(self, for_library(self.dataset)))

    def save(self, folder: AnyPath) -> None:
        """Writes `joined()` as a new run folder."""
        self.joined().save(folder)


@dataclass(eq=False, repr=False)
class Embedding:
    """A finished map. All arrays are in input order, and `np.asarray(embedding)` is the map.

    Attributes:
        sigma: each point's Gaussian width; empty if affinities were supplied
        cost: each point's share of the KL divergence, which can be negative
        conditional_cost: the divergence of each point's own row of P from its row of Q
        report: the settings used, the device, times, memory, recall and force error
        dataset: the points; it refers to the array that was given, if that needed no copy
        pca: the reduction, if there was one
        nearest: a few neighbours of each point, if diagnostics or clusters needed them
        fingerprint: of the dataset's features, if they are an array of the caller's
        edited: the rows whose labels `warpsne.label` has changed in this object
    """

    map: Floats
    sigma: Floats
    cost: Floats
    conditional_cost: Floats
    report: dict[str, Any]
    dataset: Dataset | None = None
    pca: Pca | None = None
    nearest: Neighbours | None = None
    fingerprint: int | None = None
    edited: NDArray[np.uint32] | None = None

    def __repr__(self) -> str:
        rows, dims = self.map.shape
        return f"<Embedding of {rows:,} points in {dims}-D, KL {self.kl_divergence:.3f}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.map, dtype) if copy else np.asarray(self.map, dtype)

    @property
    def kl_divergence(self) -> float:
        return float(self.report["descent"]["kl_divergence"])

    @property
    def clusters(self) -> NDArray[np.int32] | None:
        """Each point's cluster, after `cluster=True` or `warpsne.cluster`."""
        dataset = self.dataset
        return dataset.metadata[dataset.clusters] if dataset and dataset.clusters else None

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Computed on first use."""
        return Diagnostics(**_core.diagnose(self, on_host(self._points().features), keywords()))

    def place(
        self,
        data: Any,
        *,
        perplexity: float | None = None,
        steps: int | None = None,
        far_threshold: float | None = None,
        search: Literal["auto", "exact", "lists"] | None = None,
        recall: float | None = None,
        **resources: Unpack[Resources],
    ) -> Placement:
        """Puts new points on this map. A point's place does not depend on the others.

        Files, arrays and frames are prepared as the mapped data was, such as by the same
        transforms and scaling; the features of a `Dataset` are taken as they are.
        """
        mapped = self._points()
        new = _prepared_like(data, mapped, {**resources, "metric": self.report["search"]["metric"]})
        given = keywords(
            resources,
            perplexity=perplexity,
            steps=steps,
            far_threshold=far_threshold,
            search=search,
            recall=recall,
        )
        found = _core.place(self, on_host(mapped.features), on_host(new.features), given)
        found["report"] = json.loads(found["report"])
        found["neighbours"] = Neighbours(*found["neighbours"])
        return Placement(**found, dataset=new, reference=self.map, mapped=replace(self))

    def save(self, folder: AnyPath) -> None:
        """Writes a new run folder, which `load` and the command line read."""
        _core.save(folder, self, keywords(dataset=for_library(self.points())))

    def points(self) -> Dataset | None:
        """`dataset`, once it is certain that the array that was embedded has not been changed."""
        if self.dataset and self.fingerprint not in (None, fingerprint_of(self.dataset)):
            raise InputError(
                "the array that this map was made from has been changed since; embed a copy of it"
            )
        return self.dataset

    def _points(self) -> Dataset:
        points = self.points()
        if points is None or points.features.shape[1] == 0:
            raise InputError("this needs features, but the map was made from a graph or a matrix")
        return points


def _prepared_like(data: Any, mapped: Dataset, options: dict[str, Any]) -> Dataset:
    origin = mapped.origin or {}
    preparation = origin.get("preparation")
    if isinstance(data, Dataset):
        if (
            preparation
            and data.origin
            and data.origin["sources"]
            and _steps_of(data.origin["preparation"]) != _steps_of(preparation)
        ):
            raise InputError("the dataset was not prepared as the mapped one was; give its files")
        return as_dataset(data, options)
    if is_sparse(data) and origin.get("sources"):
        if is_sparse(mapped.features):
            raise InputError("the map was made from files; give a file, or a Dataset of features")
        data = data.toarray()  # only dense rows can be prepared as the mapped ones were
    plain = _core.plain_preparation(mapped.features.shape[1], mapped.feature_names)
    return as_dataset(data, options, preparation or plain)


def _steps_of(preparation: str) -> dict[str, Any]:
    """What was done, and the components' fit. The rest of what the input was like may differ."""
    steps = json.loads(preparation)
    return steps | {"state": steps.get("state", {}).get("axes", 0)}


def fingerprint_of(dataset: Dataset | None) -> int | None:
    """None unless the features are an array on the host that its owner could still change."""
    if dataset is None or not isinstance(dataset.features, np.ndarray):
        return None
    return None if dataset.origin else _core.fingerprint(dataset.features)


def embedding_of(fields: dict[str, Any], dataset: Dataset | None) -> Embedding:
    """From the library's fields."""
    pca, nearest = fields.pop("pca", None), fields.pop("nearest", None)
    report = json.loads(fields["report"])
    if (clusters := fields.pop("clusters", None)) is not None:
        names = dataset and replace(dataset, metadata={name: [] for name in dataset.metadata})
        name = _core.cluster_column(names)
        dataset = with_column(dataset, name, clusters, clusters=name)
    measured = report.get("file_mixing") is not None
    if not measured and dataset and dataset.origin and len(dataset.origin["sources"]) > 1:
        report["file_mixing"] = _core.file_mixing(fields["map"], replace(dataset, metadata={}))
    return Embedding(
        **{**fields, "report": report},
        dataset=dataset,
        pca=pca and Pca(**pca),
        nearest=nearest and Neighbours(*nearest),
        fingerprint=fingerprint_of(dataset),
    )


def load(folder: AnyPath) -> Embedding:
    """Reads a run folder from `Embedding.save` or `warpsne embed --save`, with its label edits."""
    return run_of(_core.load(folder, True, keywords()))


def run_of(fields: dict[str, Any]) -> Embedding:
    dataset = fields.pop("dataset", None)
    return embedding_of(fields, dataset and dataset_of(dataset))


def measure(data: Any, map: Any, **options: Unpack[Options]) -> Embedding:
    """Wraps a map from any tool, unchanged, so that it has sigma, costs and diagnostics."""
    dataset = as_dataset(data, options)
    positions = as_map(joined(map, dataset, "the map"))
    fields = _core.measure(on_host(dataset.features), positions, keywords(options))
    return embedding_of(fields, dataset)

"""Whatever `embed` is given, as the library takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from warpsne.aliases import Floats
from warpsne.card_arrays import on_host
from warpsne.columns import Classes, as_classes, from_classes
from warpsne.dataset import Dataset, as_csr, as_dataset, is_sparse, joined
from warpsne.errors import InputError
from warpsne.options import keywords
from warpsne.stages import Affinities, Distances, Neighbours


@dataclass(eq=False)
class JobInput:
    """A matrix or graph, its kind as --supplied spells it, its points, and the options."""

    values: Any
    kind: str
    rows: int
    dataset: Dataset | None
    keywords: dict[str, Any]
    sigma: Floats | None  # what supplied affinities came with

    @classmethod
    def of(
        cls,
        data: Any,
        labels: Any,
        unlabelled: Any,
        options: Mapping[str, Any],
        keep_on_card: bool = True,
    ) -> Self:
        dataset = None
        if isinstance(data, Neighbours | Distances | Affinities):
            values, kind = _supplied(data)
        else:
            dataset = as_dataset(data, options)
            given = [name for name, value in options.items() if value is not None]
            samples = any(name.startswith(("sample", "extend")) for name in given)
            values = dataset.features if keep_on_card and not samples else on_host(dataset.features)
            kind = "data"
        rows = (values.indices if isinstance(values, Neighbours) else values).shape[0]
        more = {"start": joined(options.get("start"), dataset, "the start")}
        if options.get("supervise") is None and labels is not None:
            raise InputError("labels cannot apply without supervise, their strength from 0 to 1")
        if options.get("supervise") is not None:
            more["labels"], dataset = with_labels(dataset, rows, labels, unlabelled)
        return cls(values, kind, rows, dataset, keywords(options, **more), _sigma(data, rows))


def _sigma(data: Any, rows: int) -> Floats | None:
    if not isinstance(data, Affinities) or data.sigma is None:
        return None
    sigma = np.ascontiguousarray(on_host(data.sigma), np.float32)
    if sigma.shape != (rows,):
        raise InputError(f"sigma has the shape {sigma.shape}; give a value for each of {rows} rows")
    return sigma


def _supplied(data: Neighbours | Distances | Affinities) -> tuple[Any, str]:
    if isinstance(data, Neighbours):
        return data, "graph"
    matrix = on_host(data.matrix)
    if isinstance(data, Affinities):
        import scipy.sparse

        return as_csr(scipy.sparse.csr_matrix(matrix)), "affinities"
    if is_sparse(matrix):
        return as_csr(matrix), "graph"
    if np.ndim(matrix) != 2:
        raise InputError("distances must be a square matrix; see scipy's squareform")
    return np.ascontiguousarray(matrix, np.float32), "distances"


def with_labels(
    dataset: Dataset | None, rows: int, labels: Any, unlabelled: Any
) -> tuple[Classes, Dataset]:
    """The classes, and the dataset with them as its label, so that a saved run keeps them."""
    dataset = dataset or Dataset(np.empty((rows, 0), np.float32))
    labels = dataset.label if labels is None else labels
    if labels is None:
        raise InputError("supervise needs labels: values, or the name of a column")
    name = labels if isinstance(labels, str) else None
    values = dataset.column(name) if name else joined(labels, dataset, "the labels")
    classes = as_classes(values, rows, unlabelled)
    if name in dataset.metadata and classes[1] == as_classes(values, rows)[1]:
        return classes, replace(dataset, label=name)
    metadata = {**dataset.metadata, "supervising_label": from_classes(*classes)}
    return classes, replace(dataset, metadata=metadata, label="supervising_label")

"""From a map to an answer: clusters, their names, and how common they are in each sample.

`run` is an `Embedding`, a fitted `TSNE` or a run folder. `where` holds conditions such as "CD3>2"
or "cluster=1,3", and tables are dicts of columns, which `pandas.DataFrame` takes.
"""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from warpsne.aliases import Floats
from warpsne.columns import as_rows, table_of
from warpsne.dataset import Dataset, dataset_of, with_column
from warpsne.errors import InputError
from warpsne.open_run import Conditions, as_list, embedding_in, open_run
from warpsne.options import Resources
from warpsne.stages import Neighbours


@dataclass(eq=False)
class Markers:
    """The level of features in classes, as two arrays of classes × features.

    Attributes:
        levels: the medians of all markers, or the means of the genes that best mark each class
        scaled: the same from 0 to 1 for each feature, as heatmaps show them
    """

    classes: list[str]
    features: list[str]
    levels: Floats
    scaled: Floats
    genes: bool


@dataclass(eq=False)
class Comparison:
    """Where two conditions differ.

    Attributes:
        log_ratio: for each point, log2 of how much more common its surroundings are in `second`.
            It fades to 0 where the samples of a condition differ as much among themselves.
    """

    first: str
    second: str
    first_samples: int
    second_samples: int
    log_ratio: Floats


def cluster(
    run: Any,
    resolution: float | None = None,
    *,
    name: str | None = None,
    **resources: Unpack[Resources],
) -> NDArray[np.int32]:
    """Finds clusters in the input space, numbered by size, and adds them to the run as a column.

    Args:
        resolution: higher gives more and smaller clusters [1]
        name: the column, to keep earlier clusters beside these ["cluster"]
    """
    opened = open_run(run, {**resources, "resolution": resolution})
    embedding = embedding_in(run)
    dataset = embedding and embedding.dataset
    if dataset and name != dataset.clusters and name in (dataset.feature_names or []):
        raise InputError(f"{name!r} is the name of a feature; choose another for the clusters")
    clusters, column = opened.cluster(name or "")
    if embedding is not None:
        embedding.dataset = with_column(dataset, column, clusters, clusters=column)
        embedding.nearest = Neighbours(*opened.nearest())
    return clusters


def names(
    run: Any,
    of: str | None = None,
    *,
    where: Conditions = None,
    rows: Any = None,
    source: str | None = None,
    terms: int = 4,
) -> dict[str, str]:
    """What sets each class apart, such as "CD3+ CD4+ CD8−", by the class.

    Args:
        of: the column of classes [the clusters, or else the label]
        where, rows: or one class, "selection", by conditions, or by indices or a mask
        source: "features" for markers or genes, or a column of text for its keywords
        terms: the most markers or words in a name
    """
    if sum(choice is not None for choice in (of, where, rows)) > 1:
        raise InputError("give only one of the arguments of, where and rows")
    opened = open_run(run)
    if where is not None:
        rows = opened.where(as_list(where))
    selection = None if rows is None else as_rows(rows, opened.rows())
    table = table_of(opened.names(of or "", selection, source or "", terms))
    return {key: name or "" for key, name in zip(table["class"], table["name"], strict=True)}


def markers(run: Any, of: str | None = None) -> Markers:
    """The numbers of `plot.markers`. `of` is as for `names`."""
    return Markers(**open_run(run).markers(of or ""))


def summarise(
    run: Any,
    by: Conditions = None,
    *,
    of: str | None = None,
    channels: Conditions = None,
    where: Conditions = None,
    threads: int | None = None,
) -> dict[str, NDArray[Any]]:
    """A table with the count, the share and each channel's median for each sample and class.

    Args:
        by: the columns that make a sample; "sample" also finds "file" [the whole run]
        of: the column of classes, or "none" [the clusters, or else the label]
        channels: those whose medians are taken [all, but not genes]
        where: count only these points, so that shares are of them
    """
    opened = open_run(run, {"threads": threads})
    return table_of(opened.summarise(as_list(by), of or "", as_list(channels), as_list(where)))


def compare(
    run: Any, conditions: str, *, by: str | None = None, **resources: Unpack[Resources]
) -> Comparison:
    """Where two conditions differ, judged among neighbours in the input space.

    Args:
        conditions: a column of two classes, or "COLUMN=FIRST,SECOND"
        by: the column of samples, which weigh the same ["sample" or "file"]
    """
    return Comparison(**open_run(run, resources).compare(conditions, by or ""))


def rows_where(run: Any, where: Conditions) -> NDArray[np.uint32]:
    """The rows that meet the conditions."""
    return np.asarray(open_run(run).where(as_list(where)))


def subset(run: Any, where: Conditions) -> Dataset:
    """The points that meet the conditions, with their identities, preparation and columns."""
    return subset_and_space(run, where)[0]


def subset_and_space(run: Any, where: Conditions) -> tuple[Dataset, dict[str, Any]]:
    """With the options that put a map of the subset in the run's space."""
    fields, space = open_run(run).subset(as_list(where))
    return dataset_of(fields), space

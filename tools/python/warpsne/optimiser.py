"""The descent: whole, or step by step."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Unpack, cast

from warpsne import _core
from warpsne.aliases import AnyPath, Floats
from warpsne.columns import as_rows
from warpsne.dataset import as_dataset, for_library, is_path
from warpsne.embedding import Embedding, embedding_of
from warpsne.errors import InputError
from warpsne.frames import as_frame
from warpsne.job_input import JobInput, with_labels
from warpsne.open_run import Conditions
from warpsne.options import Options, keywords
from warpsne.populations import subset_and_space


@dataclass(eq=False)
class Cost:
    """The KL divergence without exaggeration, its share for each point, and each row's own."""

    total: float
    per_point: Floats
    conditional: Floats


class Optimiser:
    """A descent that can be paused, watched and steered. Pausing never changes the map.

    Making one runs all the stages before the first step. It takes what `embed` takes, or an
    `Embedding`, which goes on from its map with its own options and its dataset's labels.
    """

    def __init__(
        self, data: Any, *, labels: Any = None, unlabelled: Any = -1, **options: Unpack[Options]
    ) -> None:
        self._sigma = None
        if isinstance(data, Embedding):
            self._dataset, self._rows = data.points(), len(data.map)
            given = keywords(options, labels=labels)
            self._job = _core.reopen(data, for_library(self._dataset), given)
        else:
            job = JobInput.of(data, labels, unlabelled, options)
            self._dataset, self._rows, self._sigma = job.dataset, job.rows, job.sigma
            self._job = _core.prepare(job.values, job.kind, job.keywords)

    @property
    def step(self) -> int:
        """How many steps have been taken."""
        return self._job.step()

    @property
    def finished(self) -> bool:
        """Whether the schedule has reached its end."""
        return self._job.finished()

    @property
    def map(self) -> Floats:
        """A copy of the positions as they are now."""
        return self._job.map()

    def advance(self, steps: int = 1) -> None:
        """Takes more steps. Past the end of the schedule they repeat its last settings."""
        self._job.advance(steps)

    def run(self) -> None:
        """Takes the steps that are left of the schedule."""
        self._job.run()

    def cost(self) -> Cost:
        """Measures the map as it is now."""
        return Cost(**self._job.cost())

    def supervise(self, labels: Any, strength: float = 0.5, unlabelled: Any = -1) -> None:
        """Makes partial labels act from the next step on, in place of any earlier ones.

        Args:
            labels: a value for each point, or the name of a column of the dataset
            strength: from 0, which gives the unsupervised map, to 1
            unlabelled: values that mean no label, besides None, NaN and ""
        """
        classes, dataset = with_labels(self._dataset, self._rows, labels, unlabelled)
        self._job.supervise(classes[0], strength)
        self._dataset = dataset

    def perturb(
        self, steps: int = 1, *, size: float = 0.05, seed: int = 0, rows: Any = None
    ) -> None:
        """Sends all points, or the given rows, on a random walk to shake them loose.

        `size` is the radius of one of the walk's steps, as a share of the map's radius.
        """
        self._job.perturb(steps, size, seed, None if rows is None else as_rows(rows, self._rows))

    def state(self) -> dict[str, Any]:
        """Positions, velocities, gains and the step, as plain arrays and numbers."""
        return self._job.save()

    def restore(self, state: dict[str, Any]) -> None:
        """Goes on from a `state` of this optimiser, or of one with the same input and options."""
        self._job.restore(state)

    def finish(self) -> Embedding:
        """Runs what is left of the schedule and measures the map. This ends the optimiser."""
        embedding = embedding_of(self._job.finish(), self._dataset)
        if self._sigma is not None:
            embedding.sigma = self._sigma
        return embedding


def embed(
    data: Any,
    *,
    labels: Any = None,
    unlabelled: Any = -1,
    where: Conditions = None,
    save: AnyPath | None = None,
    checkpoint_every: float | None = None,
    **options: Unpack[Options],
) -> Embedding:
    """Makes a t-SNE map. The same data, options and device give the same bytes.

    Args:
        data: a row for each point, in a NumPy, SciPy sparse, CuPy or PyTorch array; a pandas,
            Polars or Arrow table; a `Dataset`, a path or a list of paths; or `Neighbours`,
            `Distances` or `Affinities`. It is never changed.
        where: conditions such as "cluster=1,3", to map only some rows of files, a table, an
            `Embedding` or a run folder. The last two pass on their metric and their PCA.
        labels, unlabelled: partial labels, which act with the strength `supervise`; see
            `Optimiser.supervise` [the dataset's label]
        save: a run folder. The same call goes on from its last checkpoint, or returns its result.
        checkpoint_every: the seconds between checkpoints [10, or more if they are slow]
        options: see `Options`
    """
    if (isinstance(data, Embedding) and where) or (
        isinstance(data, str | PathLike) and _core.is_run_folder(data)
    ):
        data, space = subset_and_space(data, where)
        options = cast(Options, space | {k: v for k, v in options.items() if v is not None})
    elif where:
        if not is_path(data) and as_frame(data) is None:
            raise InputError("where needs files, a table or a run; index an array instead")
        data = as_dataset(data, {**options, "where": where})
    if save is None:
        if checkpoint_every is not None:
            raise InputError("checkpoint_every cannot apply without save; leave it out")
        return Optimiser(data, labels=labels, unlabelled=unlabelled, **options).finish()
    if isinstance(data, Embedding):
        raise InputError("save cannot apply to a whole Embedding; call its own save(folder)")
    job = JobInput.of(data, labels, unlabelled, options, keep_on_card=False)
    saving = {"save": save, "checkpoint_every": checkpoint_every}
    given = job.keywords | saving | {"dataset": for_library(job.dataset)}
    return embedding_of(_core.embed_and_save(job.values, job.kind, job.sigma, given), job.dataset)

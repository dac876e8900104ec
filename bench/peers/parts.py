"""Peers for single stages, scores and pictures."""

from pathlib import Path
from typing import Any

import numpy as np

from common import CORES, Action, Request
from peers.maps import points

NEIGHBOURS = 90
RECALL = 0.98
EXACT_ROWS = 10_000


def _map(request: Request) -> np.ndarray:
    return np.load(Path(request["run"]) / "map.npy")


def faiss_neighbours(request: Request) -> Action:
    """Inverted lists, probed just enough for warpsne's recall. Finding that number is not timed."""
    import faiss

    data = points(request)
    if request.get("metric") == "correlation":
        data -= data.mean(1, keepdims=True)
    if request.get("metric") in ("cosine", "correlation"):
        faiss.normalize_L2(data)
    if len(data) <= EXACT_ROWS or request.get("search") == "exact":
        return lambda: faiss.knn(data, data, NEIGHBOURS + 1)

    def make_index(probes: int) -> Any:
        index = faiss.index_factory(data.shape[1], f"IVF{len(data) // 256},Flat")
        index.cp.niter, index.nprobe = 8, probes
        index.train(data)
        index.add(data)
        return index

    trial, checked = make_index(1), data[:: len(data) // 200]
    exact = faiss.knn(checked, data, NEIGHBOURS + 1)[1]
    while np.mean(list(map(np.isin, exact, trial.search(checked, NEIGHBOURS + 1)[1]))) < RECALL:
        if trial.nprobe >= trial.nlist:
            break
        trial.nprobe += 1 + trial.nprobe // 8
    return lambda: make_index(trial.nprobe).search(data, NEIGHBOURS + 1)


def neighbours(request: Request) -> Action:
    from sklearn.neighbors import NearestNeighbors

    data, metric = points(request), request.get("metric", "euclidean")
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, metric=metric, n_jobs=CORES)
    return lambda: search.fit(data).kneighbors()


def pca(request: Request) -> Action:
    from sklearn.decomposition import PCA

    data = points(request)
    return lambda: PCA(request.get("pca", 2), random_state=0).fit_transform(data)


def sparse_pca(request: Request) -> Action:
    """Randomised like ours, but not centred, which is scikit-learn's fastest way."""
    import scipy.sparse
    from sklearn.decomposition import TruncatedSVD

    data = scipy.sparse.load_npz(request["input"])
    return lambda: TruncatedSVD(50, random_state=0).fit_transform(data)


def affinities(request: Request) -> Action:
    from openTSNE.affinity import joint_probabilities_nn

    indices = np.load(request["indices"]).astype(np.int64)
    distances = np.load(request["distances"]).astype(np.float64)
    return lambda: joint_probabilities_nn(indices, distances, [30], n_jobs=CORES)


def descent(request: Request) -> Action:
    import openTSNE

    data = points(request)
    near = openTSNE.affinity.PerplexityBasedNN(data, n_jobs=CORES, random_state=0)
    start = openTSNE.initialization.pca(data, random_state=0)
    return lambda: openTSNE.TSNE(n_jobs=CORES).fit(affinities=near, initialization=start)


def ranks(request: Request) -> Action:
    from sklearn.manifold import trustworthiness

    data, flat = points(request), _map(request)
    return lambda: [trustworthiness(*pair, n_neighbors=10) for pair in ((data, flat), (flat, data))]


def cpd(request: Request) -> Action:
    from scipy.spatial.distance import pdist
    from scipy.stats import spearmanr

    data, flat = points(request), _map(request)
    return lambda: spearmanr(pdist(data[:1000]), pdist(flat[:1000]))


def shepard(request: Request) -> Action:
    from scipy.spatial.distance import pdist

    data, flat = points(request), _map(request)

    def bins(some: np.ndarray) -> np.ndarray:
        distances = pdist(some[:2000])
        return np.minimum(distances * (10 / distances.max()), 9).astype(np.intp)

    return lambda: np.bincount(10 * bins(data) + bins(flat))


def scatter(request: Request) -> Action:
    from matplotlib.figure import Figure

    flat, colours = _map(request), np.load(request["labels"])

    def draw() -> None:
        figure = Figure((10, 10))
        figure.add_subplot().scatter(flat[:, 0], flat[:, 1], s=1, c=colours, linewidths=0)
        figure.savefig(Path(request["out"]) / "plot.png", dpi=100)

    return draw

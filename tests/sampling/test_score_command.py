"""`warpsne score` against SciPy and scikit-learn."""

import json

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness


def nearest(points, k, metric="euclidean"):
    distances = squareform(pdist(points, metric))
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :k]


def shared_share(a, b):
    return np.mean([len(set(x) & set(y)) / len(x) for x, y in zip(a, b, strict=True)])


@pytest.fixture
def case(tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(0, 12, 500)
    data = (random.normal(size=(500, 7)) + 2 * random.normal(size=(12, 7))[labels]).astype("f4")
    points = data[:, :2] + random.normal(size=(500, 2)).astype("f4") / 3
    for name, array in {"x": data, "map": points, "labels": labels}.items():
        np.save(tmp_path / f"{name}.npy", array)
    return data.astype(float), points.astype(float), labels


def scores(warpsne, *arguments):
    return json.loads(warpsne("score", *arguments, "--json").stdout)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "manhattan", "chebyshev"])
def test_every_score_matches_its_oracle(warpsne, case, metric):
    data, points, labels = case
    found = scores(warpsne, "x.npy", "map.npy", "--label", "labels.npy", "--metric", metric)
    name = {"manhattan": "cityblock"}.get(metric, metric)
    close = nearest(points, 10)
    ranks = nearest(points, 499).argsort(1) + 1  # by position among the other rows
    near = nearest(data, 10, name)
    map_ranks = np.take_along_axis(ranks, near - (near > np.arange(500)[:, None]), 1)
    expected = {
        "knn": shared_share(near, close),
        "cpd": spearmanr(pdist(data, name), pdist(points))[0],
        "trustworthiness": trustworthiness(data, points, n_neighbors=10, metric=name),
        "continuity": 1 - 2 * np.maximum(map_ranks - 10, 0).sum() / (500 * 10 * 969),
        "neighbourhood_hit": np.mean(labels[close] == labels[:, None]),
    }
    if metric == "euclidean":
        assert found["continuity"] == pytest.approx(trustworthiness(points, data, n_neighbors=10))
    if metric not in ("cosine", "correlation"):
        means = [np.array([x[labels == c].mean(0) for c in range(12)]) for x in (data, points)]
        expected["knc"] = shared_share(nearest(means[0], 4, name), nearest(means[1], 4))
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    assert found["scored_rows"] == found["pair_rows"] == 500


def test_tied_distances_share_their_rank(warpsne, tmp_path):
    data = np.random.default_rng(1).integers(0, 3, (200, 5)).astype("f4")
    np.save(tmp_path / "x.npy", data)
    np.savetxt(tmp_path / "map.csv", data[:, :2], delimiter=",", header="x,y", comments="")
    expected = spearmanr(pdist(data), pdist(data[:, :2]))[0]
    assert scores(warpsne, "x.npy", "map.csv")["cpd"] == pytest.approx(expected)


def test_scores_against_principal_components(warpsne, case):
    data, points, _ = case
    expected = spearmanr(pdist(PCA(3).fit_transform(data)), pdist(points))[0]
    found = scores(warpsne, "x.npy", "map.npy", "--pca", 3)
    assert found["cpd"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.usefixtures("case")
def test_states_its_sample_and_refuses_other_rows(warpsne, tmp_path):
    text = warpsne("score", "x.npy", "map.npy", "--rows", 100, "--seed", 4).stdout
    assert "100 of 500 rows, drawn with seed 4" in text
    assert "need labels" in text
    np.save(tmp_path / "short.npy", np.zeros((499, 2)))
    assert "499 rows" in warpsne.refuses("score", "x.npy", "short.npy")
    assert "INPUT and then a MAP" in warpsne.refuses("score", "x.npy")


def test_a_saved_run_is_scored_as_it_was_made(warpsne, blobs, tmp_path):
    points, labels = blobs(300)
    np.save(tmp_path / "x.npy", points)
    np.save(tmp_path / "y.npy", labels)
    made = ("--metric", "cosine", "--pca", 5, "--label", "y.npy")
    warpsne("embed", "x.npy", *made, "--steps", 50, "--save", "run")
    expected = json.loads(warpsne("score", "x.npy", "run/map.npy", *made, "--json").stdout)
    found = json.loads(warpsne("score", "run", "--json", "-q", "--neighbours", 10).stdout)
    for key in ("knn", "knc", "cpd"):
        assert found[key] == pytest.approx(expected[key], abs=1e-3)
    assert "--pca does not apply" in warpsne.refuses("score", "run", "--pca", 3)

import networkx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import warpsne as library

QUICK = {"steps": 2, "early_steps": 1, "search": "exact"}


def overlapping(seed, rows=1500):
    random = np.random.default_rng(seed)
    dims, groups = random.integers(2, 12), random.integers(1, 20)
    centres = 2 * random.normal(size=(groups, dims))
    return (centres[random.integers(groups, size=rows)] + random.normal(size=(rows, dims))).astype(
        "f4"
    )


@pytest.mark.parametrize("seed", range(5))
def test_clusters_are_connected_ordered_and_as_good_as_louvains(seed):
    points, resolution = overlapping(seed), [1, 1, 1, 0.3, 3][seed]
    clusters = library.embed(points, cluster=True, resolution=resolution, **QUICK).clusters
    graph = kneighbors_graph(points, 15)
    graph = (graph + graph.T).sign()
    groups = [np.flatnonzero(clusters == number) for number in range(clusters.max() + 1)]
    assert all(connected_components(graph[rows][:, rows])[0] == 1 for rows in groups)
    assert (np.diff([len(rows) for rows in groups]) <= 0).all()
    network = networkx.from_scipy_sparse_array(graph)
    louvain = networkx.community.louvain_communities(network, resolution=resolution, seed=0)
    ours, theirs = (
        networkx.community.modularity(network, parts, resolution=resolution)
        for parts in (groups, louvain)
    )
    assert ours > theirs - 0.002


def test_a_loaded_run_has_the_neighbours_and_clusters_of_its_job(tmp_path):
    points = np.random.default_rng(3).normal(size=(8000, 20)).astype("f4")
    job = library.embed(points, cluster=True, steps=2, early_steps=1, save=tmp_path / "run")
    loaded = library.load(tmp_path / "run")
    assert np.array_equal(loaded.nearest.indices, job.nearest.indices)
    assert np.array_equal(library.cluster(loaded), job.clusters)


def test_threads_and_the_map_play_no_part():
    points = overlapping(7, 60_000)
    first = library.embed(points, cluster=True, threads=1, steps=2, early_steps=1)
    later = library.embed(points, threads=5, dims=3, steps=3, early_steps=1, diagnostics=True)
    assert np.array_equal(library.cluster(later, threads=5), first.clusters)


def test_a_small_far_group_is_a_cluster_of_its_own():
    points = overlapping(3, 40_000)
    points[:20] = 30 + np.random.default_rng(0).normal(size=(20, points.shape[1]))
    clusters = library.embed(points, cluster=True, steps=2, early_steps=1).clusters
    assert np.array_equal(np.flatnonzero(clusters == clusters[0]), np.arange(20))


@pytest.mark.parametrize("rows", [4, 17, 300])
def test_few_or_identical_points(rows):
    points = np.repeat(np.eye(2, dtype="f4"), [rows - 1, 1], axis=0)
    clusters = library.embed(points, cluster=True, **QUICK).clusters
    assert set(clusters) == set(range(clusters.max() + 1)) and len(clusters) == rows


def test_every_way_gives_the_same_clusters(warpsne, tmp_path):
    np.save(tmp_path / "x.npy", points := overlapping(1))
    warpsne("embed", "x.npy", "--cluster", "-o", "map.csv")
    expected = pd.read_csv(tmp_path / "map.csv").cluster
    warpsne("embed", "x.npy", "--save", "run")
    assert "cluster,count,share,name" in warpsne("cluster", "run").stdout
    assert np.array_equal(library.load(tmp_path / "run").clusters, expected)
    assert np.array_equal(library.cluster(library.embed(points)), expected)
    library.embed(points, cluster=True, save=tmp_path / "saved")
    assert np.array_equal(library.load(tmp_path / "saved").clusters, expected)
    graph = library.neighbours(points)
    assert np.array_equal(library.embed(graph, cluster=True).clusters, expected)

    finer = library.cluster(tmp_path / "run", 4, name="fine")
    assert finer.max() > expected.max()
    assert list(library.load(tmp_path / "run").dataset.metadata) == ["cluster", "fine"]


def test_the_same_job_again_keeps_later_clusters(warpsne, tmp_path):
    np.save(tmp_path / "x.npy", overlapping(1))
    warpsne("embed", "x.npy", "--cluster", "--save", "run")
    finer = library.cluster(tmp_path / "run", 4)
    warpsne("embed", "x.npy", "--cluster", "--save", "run")
    assert np.array_equal(library.load(tmp_path / "run").clusters, finer)


def test_the_emulated_cards_graph_gives_the_same_clusters(warpsne, emulated, blobs, tmp_path):
    points, labels = blobs(600)
    np.save(tmp_path / "x.npy", points)
    options = ["--cluster", "--steps", 2, "--early-steps", 1, "--device", "cuda"]
    warpsne("embed", "x.npy", *options, "-o", "map.csv", env=emulated)
    assert adjusted_rand_score(pd.read_csv(tmp_path / "map.csv").cluster, labels) == 1


def test_the_inputs_own_cluster_column_is_kept(warpsne, study, tmp_path):
    study(50).rename(columns={"kind": "cluster"}).to_csv(tmp_path / "cells.csv")
    warpsne("embed", "cells.csv", "--cluster", "--save", "run", "-o", "map.csv")
    written = pd.read_csv(tmp_path / "map.csv")
    assert "helper" in set(written.cluster) and written.cluster_2.min() == 0
    assert "cluster" in warpsne.refuses("cluster", "run", "--name", "cluster")
    assert "resolution" in warpsne.refuses("embed", "cells.csv", "--resolution", 2, "-o", "m.npy")


def test_clustering_again_and_again_does_not_grow_the_run(warpsne, cells, tmp_path):
    counts = []
    for resolution in range(1, 13):
        warpsne("cluster", "run", "--resolution", resolution / 4)
        counts.append(len(list((tmp_path / "run").glob("added_*"))))
        assert library.load(tmp_path / "run").clusters.max() >= 4
    assert counts[2:] == [counts[1]] * 10

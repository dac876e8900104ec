"""A fill value leaves the other rows their map, or is refused by its place."""

import json

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import warpsne as package

ROWS, COLS = 600, 20
ROUTES = {
    "plain": (),
    "lists": ("--search", "lists"),
    "pca": ("--pca", 6),
    "standardise": ("--standardise",),
    "cosine": ("--metric", "cosine"),
    "manhattan": ("--metric", "manhattan"),
    "sample": ("--sample", 100),
    "sample-pca": ("--sample", 100, "--pca", 6),
    "doubles": (),
    "sparse": ("--pca", 6),
    "sparse-standardise": ("--pca", 6, "--standardise"),
}


def clean_points(rows=ROWS):
    """Four dimensions of unit scale, turned into twenty columns."""
    random = np.random.default_rng(0)
    axes = random.normal(size=(4, COLS)) / 2
    return (random.normal(size=(rows, 4)) * [1.5, 1, 0.7, 0.5] @ axes).astype("f4")


def kept(data, layout, metric="euclidean"):
    near = [
        np.argsort(d, axis=1)[:, 1:11] for d in (cdist(data, data, metric), cdist(layout, layout))
    ]
    return np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*near, strict=True)])


def save(folder, points, route=""):
    if route.startswith("sparse"):
        sparse.save_npz(folder / "x.npz", sparse.csr_matrix(points))
        return "x.npz"
    np.save(folder / "x.npy", points * np.float64(1 + 1e-9) if route == "doubles" else points)
    return "x.npy"


@pytest.mark.parametrize("route", ROUTES)
def test_the_other_rows_map_as_well_as_without_fills(warpsne, tmp_path, route):
    clean = clean_points()

    def quality(points):
        warpsne("embed", save(tmp_path, points, route), *ROUTES[route], "-o", "map.npy")
        layout = np.load(tmp_path / "map.npy")[COLS:]
        return (
            kept(clean[COLS:], layout, "cosine" if route == "cosine" else "euclidean"),
            np.corrcoef(pdist(clean[COLS:]), pdist(layout))[0, 1],
        )

    local, overall = quality(clean)
    # Standardising makes a whole row of 1e30 longer than sparse input may have it.
    for fill in (-9999, 1e9, 1e15, 1e20, 1e29 if route == "sparse-standardise" else 1e30):
        for where in (np.s_[7, 3], (np.arange(COLS), np.arange(COLS)), np.s_[0]):
            points = clean.copy()
            points[where] = fill
            found = quality(points)
            assert found[0] > local - 0.04 and found[1] > overall - 0.1, (fill, where)


@pytest.mark.parametrize("fill", [9.97e36, -3.4e38])
@pytest.mark.parametrize("route", ["plain", "pca", "sample", "sparse", "doubles"])
def test_a_fill_that_floats_cannot_hold_is_named(warpsne, tmp_path, route, fill):
    points = clean_points()
    points[7, 13] = fill
    name = save(tmp_path, points, route)
    message = warpsne.refuses("embed", name, *ROUTES[route], "-o", "map.npy")
    assert name in message and f"{fill:g} at row 8, column 14" in message and "remove" in message


def test_a_column_of_little_but_fills_is_named():
    points = clean_points()
    points[20:, 2] = 9.97e36
    with pytest.raises(package.InputError, match=r"9.97e\+36 at row 21, column 3"):
        package.embed(points)
    points[:, 2] = 1e30
    assert kept(np.delete(points, 2, 1), package.embed(points).map) > 0.45
    with pytest.raises(package.InputError, match=r"1e\+30 at row 1, column 3"):
        package.embed(sparse.csr_matrix(points))


def test_fills_in_a_third_of_the_rows_take_no_axis():
    clean, points = clean_points(), clean_points()
    points[np.arange(200), np.arange(200) % COLS] = -9999
    reduced = package.pca(points, 5)[0]
    assert np.allclose(pdist(reduced[200:]), pdist(clean[200:]), atol=1e-3)


@pytest.mark.parametrize("pca", [(), ("--pca", 6)])
def test_a_new_row_with_a_fill_moves_no_other(warpsne, tmp_path, pca):
    points = clean_points(ROWS + 10)
    warpsne("embed", save(tmp_path, points[:ROWS]), *pca, "--save", "run")
    new = points[ROWS:]
    warpsne("place", "run", save(tmp_path, new), "-o", "clean.npy")
    for fill in (-9999, 1e20, 1e30):
        new[9, 13] = fill
        assert "row 10" in warpsne("place", "run", save(tmp_path, new), "-o", "filled.npy").stderr
        assert np.array_equal(*(np.load(tmp_path / f"{n}.npy")[:9] for n in ("clean", "filled")))
    new[9, 13] = -3.4e38
    message = warpsne.refuses("place", "run", save(tmp_path, new), "-o", "filled.npy")
    assert "x.npy" in message and "-3.4e+38 at row 10, column 14" in message


def test_scores_see_past_a_fill_or_name_it(warpsne, tmp_path):
    points = clean_points()
    points[0, 3] = 1e30
    warpsne("embed", save(tmp_path, points), "--save", "run")
    knn = json.loads(warpsne("score", "run", "--json").stdout)["knn"]
    assert knn == pytest.approx(kept(points, np.load(tmp_path / "run/map.npy")), abs=0.005)
    points[0, 3] = -3.4e38
    assert "row 1, column 4" in warpsne.refuses("score", save(tmp_path, points), "run/map.npy")


@pytest.mark.parametrize(("scale", "offset"), [(1e30, 0), (1e-30, 0), (1, 1e4)])
def test_a_fill_is_far_only_beside_the_data(scale, offset):
    clean = clean_points()
    points = clean * np.float32(scale) + np.float32(offset)
    assert kept(clean, package.TSNE().fit_transform(points)) > 0.45
    points[0, 3] = -1e8 * scale
    assert kept(clean[1:], package.embed(points, pca=6).map[1:]) > 0.45


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("distance", [1e3, 1e9])
def test_a_far_group_stays_apart_where_the_others_do_not_vary(form, distance):
    points = np.c_[clean_points(), np.zeros(ROWS, "f4")]
    points[:20, -1] = distance
    for pca in (5, None):
        layout = package.embed(form(points), pca=pca, perplexity=10).map
        assert (np.argsort(cdist(layout[:20], layout), axis=1)[:, :10] < 20).all()
        assert kept(points[20:], layout[20:]) > 0.45


@pytest.mark.parametrize("route", ["plain", "sparse"])
def test_standardising_counts_all_but_the_fills(warpsne, tmp_path, route):
    points = clean_points()
    points[:, 1] = np.arange(ROWS) % 2
    points[:, 2] = np.arange(ROWS) % 3
    points[:3, :2] = [[1e30], [-9999], [1e9]]
    warpsne("convert", save(tmp_path, points, route), "--standardise", "-o", "scaled.npy")
    assert np.allclose(np.load(tmp_path / "scaled.npy")[3:].std(0), 1, atol=0.02)
    points[0, 1] = 3e38
    name = save(tmp_path, points, route)
    assert "row 1, column 2" in warpsne.refuses("embed", name, "--standardise", "-o", "map.npy")

"""Tuned loops against NumPy and SciPy, at the sizes and values where their paths divide."""

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial import cKDTree

import warpsne

pytestmark = pytest.mark.filterwarnings("ignore::warpsne.Notice")


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("rows", [12, 16, 17, 33, 257, 1000])
def test_preservation_is_that_of_exact_neighbours(rows, dims):
    random = np.random.default_rng(rows)
    data = random.normal(size=(rows, 4)).astype(np.float32)
    points = (data[:, :dims] ** 3).astype(np.float32)
    near, on_map = (cKDTree(each).query(each, 11)[1][:, 1:] for each in (data, points))
    shared = np.array([len(set(a) & set(b)) for a, b in zip(near, on_map, strict=True)])
    found = warpsne.measure(data, points, perplexity=3.5).diagnostics.preservation
    assert found == pytest.approx(shared / (20 - shared))


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e5, 1), (0, 1e-20), (0, 1e25)])
def test_sparse_pca_in_several_parts(offset, scale):
    random = np.random.default_rng(0)
    dense = random.poisson(0.5, (9000, 100)) * 0.7 ** np.minimum(np.arange(100), 12)
    dense[:, 50] += offset
    dense = (scale * dense).astype(np.float32)
    matrix = scipy.sparse.csr_matrix(dense)
    reduced, pca = warpsne.pca(matrix, 4, threads=1)
    variances = np.linalg.eigvalsh(np.cov(dense.astype(np.float64).T))[::-1]
    assert reduced.astype(np.float64).var(0, ddof=1) == pytest.approx(variances[:4], 1e-4, 0)
    assert pca.explained_variance == pytest.approx(variances[:4].sum() / variances.sum(), 1e-4)
    assert np.array_equal(warpsne.pca(matrix, 4, threads=3)[0], reduced)


def test_arcsinh_is_rounded_as_numpys(tmp_path):
    sizes = np.geomspace(1e-36, 1e38, 20_000, dtype=np.float32)
    values = np.column_stack([sizes, -sizes, 0 * sizes])
    np.save(tmp_path / "x.npy", values)
    found = warpsne.read(tmp_path / "x.npy", transform="arcsinh:4").features
    assert np.array_equal(found, np.arcsinh(values.astype(np.float64) / 4).astype(np.float32))


def test_a_changed_byte_in_an_uncompressed_npz_is_noticed(tmp_path):
    values = np.random.default_rng(0).normal(size=(40_000, 3)).astype(np.float32)
    np.savez(path := tmp_path / "x.npz", values)
    assert np.array_equal(warpsne.read(path).features, values)
    damaged = bytearray(path.read_bytes())
    damaged[damaged.index(values[100].tobytes())] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(warpsne.InputError, match="damaged"):
        warpsne.read(path)


@pytest.mark.parametrize("bad", [-1, 2**32, 2**60])
def test_an_index_that_does_not_fit_is_named(tmp_path, bad):
    indices = np.zeros(50_000, np.int64)
    indices[40_000] = bad
    parts = {"indices": indices, "indptr": np.arange(50_001), "data": np.ones(50_000)}
    np.savez(tmp_path / "x.npz", format=b"csr", shape=[50_000, 2], **parts)
    with pytest.raises(warpsne.InputError, match="value 40001 is"):
        warpsne.read(tmp_path / "x.npz")

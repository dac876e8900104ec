"""Arrays on a card stay there. The emulator's memory cannot be read by the host at all."""

import ctypes

import numpy as np
import pytest

import warpsne as ws

QUICK = {"perplexity": 5, "steps": 8}


class Tensor(ctypes.Structure):
    """DLPack's DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
    )


class CardArray:
    """As much of a CuPy array as DLPack and the array API ask for."""

    def __init__(self, module, values):
        upload = ctypes.CDLL(module).warpsne_emulated_upload
        upload.restype = ctypes.c_void_p
        address = upload(ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.nbytes))
        self.values, self.shape, self.downloads = values, values.shape, 0
        self.tensor = Tensor(address, 2, 0, 2, 2, 32, 1, (ctypes.c_int64 * 2)(*values.shape))

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, dl_device=None, **options):
        if dl_device == (1, 0):
            self.downloads += 1
            return self.values.__dlpack__(**options)
        arguments = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *arguments)(
            ("PyCapsule_New", ctypes.pythonapi)
        )
        return capsule(ctypes.addressof(self.tensor), b"dltensor", None)

    def astype(self, dtype):
        return self

    def __getitem__(self, index):
        return self.values[index]


@pytest.fixture
def on_card(emulated, monkeypatch):
    module = emulated["WARPSNE_CUDA_MODULE"]
    monkeypatch.setenv("WARPSNE_CUDA_MODULE", module)
    assert ws.info()["cuda"]
    return lambda values: CardArray(module, values)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"pca": 3, "search": "lists"}])
def test_an_array_on_the_card_gives_the_bytes_of_one_on_the_host(on_card, blobs, options):
    points = blobs(120)[0]
    array = on_card(points)
    result = ws.embed(array, **QUICK, **options)
    assert (result.report["device"], array.downloads) == ("cuda", 0)
    np.testing.assert_array_equal(
        result.map, ws.embed(points, device="cuda", **QUICK, **options).map
    )


def test_the_stages_and_the_estimator_leave_it_there(on_card, blobs):
    points = blobs(120)[0]
    array = on_card(points)
    np.testing.assert_array_equal(ws.neighbours(array, 5).indices, ws.neighbours(points, 5).indices)
    np.testing.assert_allclose(ws.pca(array, 2)[0], ws.pca(points, 2)[0], atol=1e-2)
    assert ws.TSNE(perplexity=5, max_iter=8).fit(array).report_["device"] == "cuda"
    assert array.downloads == 0


def test_bad_values_on_the_card_are_named(on_card, blobs):
    points = blobs(120)[0]
    points[41] = 0
    with pytest.raises(ws.InputError, match="row 42 is all zeros"):
        ws.embed(on_card(points), metric="cosine")
    points[41, 2] = np.nan
    with pytest.raises(ws.InputError, match="row 42, column 3"):
        ws.embed(on_card(points))


def test_work_on_the_host_takes_a_copy(on_card, blobs):
    points = blobs(120)[0]
    array = on_card(points)
    result = ws.embed(array, device="cpu", **QUICK)
    np.testing.assert_array_equal(result.map, ws.embed(points, **QUICK).map)
    assert ws.score(array, result) == ws.score(points, result)
    assert ws.embed(array, **QUICK).place(array, steps=2).map.shape == (120, 2)


def test_sampling_takes_a_copy_to_fingerprint(on_card, blobs, tmp_path):
    points = blobs(120)[0]
    array = on_card(points)
    sampling = {"sample": 0.5, "sample_steps": 8}
    expected = ws.embed(points, sample_perplexity=3, **sampling, **QUICK).map
    sample = ws.embed_sample(array, sample_perplexity=3, **sampling)
    for found in (
        ws.embed(array, sample_perplexity=3, **sampling, **QUICK),
        ws.embed(array, extend=sample, **QUICK),
        ws.grid(array, tmp_path, [3], [5], steps=8, **sampling).cells[0],
    ):
        np.testing.assert_array_equal(found.map, expected)
    assert len(ws.compare_sample_graphs(array, [3], **sampling)["trials"]) == 3

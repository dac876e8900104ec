"""Peers that read a file's numbers. Most check less than warpsne does, and none checks more."""

import numpy as np

from common import Action, Request


def load(request: Request) -> Action:
    def read() -> np.ndarray:
        found = np.load(request["input"])
        array = found if isinstance(found, np.ndarray) else found[found.files[0]]
        return array.astype(np.float32, copy=False)

    return read


def fromfile(request: Request) -> Action:
    """Only the bytes, as they are stored."""
    return lambda: np.fromfile(request["input"], np.uint8)


def fromfile_arcsinh(request: Request) -> Action:
    def read() -> np.ndarray:
        values = np.fromfile(request["input"], ">f4") / np.float32(150)
        return np.arcsinh(values, out=values)

    return read


def pandas_table(request: Request) -> Action:
    import pandas

    return lambda: pandas.read_csv(request["input"])


def arrow_table(request: Request) -> Action:
    from pyarrow import csv

    words = request["input"].endswith(".vec")
    reading = csv.ReadOptions(skip_rows=int(words), autogenerate_column_names=words)
    parsing = csv.ParseOptions(delimiter=" " if words else ",")
    return lambda: csv.read_csv(request["input"], reading, parsing)


def hdf5(request: Request) -> Action:
    import h5py

    def read() -> list[np.ndarray]:
        with h5py.File(request["input"]) as file:
            return [file["X"][()], file["obs"][file["obs"].attrs["_index"]][()]]

    return read


def sparse_npz(request: Request) -> Action:
    import scipy.sparse

    return lambda: scipy.sparse.load_npz(request["input"])


def matrix_market(request: Request) -> Action:
    import scipy.io

    return lambda: scipy.io.mmread(request["input"]).tocsr()

"""A file of so many rows in each format that warpsne reads."""

import functools
import gzip
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import common

COLUMNS = 40
DISTINCT_LINES = 20_000


@functools.lru_cache(1)
def _values(rows: int) -> np.ndarray:
    return common.generate(rows, COLUMNS)


def _lines(rows: int, delimiter: str) -> Iterator[str]:
    lines = [delimiter.join(row) + "\n" for row in _values(rows)[:DISTINCT_LINES].astype(str)]
    return (lines[row % len(lines)] for row in range(rows))


def _csv(path: Path, rows: int) -> None:
    with gzip.open(path, "wt", 1) if path.suffix == ".gz" else path.open("w") as file:
        file.write(",".join(f"marker{n}" for n in range(COLUMNS)) + "\n")
        file.writelines(_lines(rows, ","))


def _words(path: Path, rows: int) -> None:
    with path.open("w") as file:
        file.write(f"{rows} {COLUMNS}\n")
        file.writelines(f"word{row} {line}" for row, line in enumerate(_lines(rows, " ")))


def _fcs(path: Path, rows: int) -> None:
    """Big-endian floats with no spillover, as many instruments write them."""
    words = f"/$BYTEORD/4,3,2,1/$DATATYPE/F/$MODE/L/$NEXTDATA/0/$PAR/{COLUMNS}/$TOT/{rows}"
    for n in range(1, COLUMNS + 1):
        words += f"/$P{n}N/M{n}/$P{n}B/32/$P{n}E/0,0/$P{n}R/262144"
    words += f"/$BEGINDATA/4096/$ENDDATA/{4095 + _values(rows).nbytes}/"
    header = f"FCS3.1    {58:8}{57 + len(words):8}" + f"{0:8}" * 4
    with path.open("wb") as file:
        file.write((header + words).ljust(4096).encode())
        (150 * np.sinh(_values(rows))).astype(">f4").tofile(file)


def _idx(path: Path, rows: int) -> None:
    """Images of 5 x 8 bytes."""
    header = b"\0\0\x08\x03" + np.array([rows, 5, COLUMNS // 5], ">u4").tobytes()
    path.write_bytes(header + np.clip(30 * _values(rows) + 128, 0, 255).astype(np.uint8).tobytes())


def _projector(path: Path, rows: int) -> None:
    path.mkdir()
    _values(rows).tofile(path / "tensor.bytes")
    (path / "projector_config.pbtxt").write_text(
        f'embeddings {{ tensor_path: "tensor.bytes" tensor_shape: {rows} tensor_shape: {COLUMNS} }}'
    )


def _h5ad(path: Path, rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.save(source := Path(folder) / "values.npy", _values(rows))
        common.warpsne("embed", source, "--steps", 0, "--perplexity", 2, "-o", path)


def _counts(path: Path, rows: int) -> None:
    """Sparse counts of 2,000 genes, in which each of 30 kinds of cell prefers its own."""
    import scipy.io
    import scipy.sparse

    entries = 10 if path.suffix == ".mtx" else 50
    band, random = 2000 // entries, np.random.default_rng(4)
    preferred = random.integers(band, size=(30, entries), dtype=np.int32)
    offsets = preferred[random.integers(30, size=rows)] + random.geometric(0.3, (rows, entries))
    columns = (band * np.arange(entries) + offsets % band).astype(np.int32).ravel()
    values = random.geometric(0.4, len(columns)).astype(np.float32)
    starts = np.arange(0, len(columns) + 1, entries)
    matrix = scipy.sparse.csr_matrix((values, columns, starts), (rows, 2000))
    if path.suffix == ".mtx":
        scipy.io.mmwrite(path, matrix, field="integer")
    else:
        scipy.sparse.save_npz(path, matrix, compressed=False)


WRITERS: dict[str, Callable[[Path, int], object]] = {
    "single.npy": lambda path, rows: np.save(path, _values(rows)),
    "double.npy": lambda path, rows: np.save(path, _values(rows).astype(np.float64)),
    "dense.npz": lambda path, rows: np.savez(path, _values(rows)),
    "table.csv": _csv,
    "table.csv.gz": _csv,
    "words.vec": _words,
    "events.fcs": _fcs,
    "images.idx": _idx,
    "projector": _projector,
    "cells.h5ad": _h5ad,
    "counts.npz": _counts,
    "counts.mtx": _counts,
}

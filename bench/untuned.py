"""Inputs that differ in kind from the benchmark sets, to find where speed does not carry over."""

import numpy as np

COLUMNS = 50
TOKEN_MODEL = "distilbert/distilgpt2"


def tokens(rows: int) -> np.ndarray:
    """The first rows of a language model's table of 50,257 token embeddings, 768 wide."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(TOKEN_MODEL, "model.safetensors"), "numpy") as weights:
        return weights.get_tensor("transformer.wte.weight")[:rows].astype(np.float32)


def phrases(rows: int) -> np.ndarray:
    """Any number of rows of length 1, each a random token plus half of another."""
    table = tokens(50_257)
    table -= table.mean(0)
    pairs = np.random.default_rng(4).integers(len(table), size=(rows, 2))
    points = np.empty((rows, table.shape[1]), np.float32)
    for first in range(0, rows, 1 << 14):
        some = pairs[first : first + (1 << 14)]
        sums = table[some[:, 0]] + table[some[:, 1]] / 2
        points[first : first + len(some)] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return points


def noise(rows: int) -> np.ndarray:
    """One round Gaussian, in which no index can tell near from far."""
    return np.random.default_rng(1).standard_normal((rows, COLUMNS), np.float32)


def uneven(rows: int) -> np.ndarray:
    """200 clusters; the first has 60% of the rows, and their widths differ a hundredfold."""
    clusters, hidden = 200, 8
    random = np.random.default_rng(2)
    shares = 1 / np.arange(1, clusters + 1) ** 2
    labels = random.choice(clusters, rows, p=shares / shares.sum())
    points = np.empty((rows, COLUMNS), np.float32)
    for label in range(clusters):
        members = np.flatnonzero(labels == label)
        spread = random.normal(size=(len(members), hidden)) @ random.normal(size=(hidden, COLUMNS))
        spread += 0.3 * random.normal(size=spread.shape)
        points[members] = 10 * random.normal(size=COLUMNS) + 10 ** random.uniform(-2, 0) * spread
    return points


def duplicates(rows: int) -> np.ndarray:
    """Copies of a tenth as many rows, by Zipf's law: one row makes up about a tenth of all."""
    distinct = uneven(max(rows // 10, 2))
    shares = 1 / np.arange(1, len(distinct) + 1)
    return distinct[np.random.default_rng(3).choice(len(distinct), rows, p=shares / shares.sum())]


MAKERS = {make.__name__: make for make in (tokens, duplicates, noise, uneven)}

"""Files, labels and settings that must survive from one command to the next."""

import json
import os
import stat
import webbrowser
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pandas as pd
import pytest

import warpsne as ws


@pytest.fixture
def saved(warpsne, blobs, tmp_path):
    """A run of x.csv with ten rows labelled afterwards, and some other inputs."""
    points = blobs(200)[0]
    frame = pd.DataFrame(points, [f"c{i}" for i in range(200)]).add_prefix("f")
    frame.to_csv(tmp_path / "x.csv", index_label="id")
    frame[:20].to_csv(tmp_path / "new.csv", index_label="id")
    np.save(tmp_path / "x.npy", points)
    (tmp_path / "frames").mkdir()
    for name in ("step_000007.npy", "sample_map.npy"):
        np.save(tmp_path / "frames" / name, points[:, :2])
    for name in ("m.rows.csv", "frames/metadata.tsv"):
        pd.DataFrame({"kind": ["a", "b"] * 100}).to_csv(tmp_path / name, index=False)
    warpsne("embed", "x.csv", "--save", "run")
    warpsne("select", "run", "--row", 1, "--neighbours", 9, "--assign", "mine")
    return tmp_path


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "embed x.npy --metadata m.rows.csv -o m.npy",
        "convert x.npy --metadata m.rows.csv -o m.npz",
        "embed x.npy -o a.npy --cost a.rows.csv",
        "embed x.npy --metadata frames/metadata.tsv -o frames/projector_config.pbtxt",
        "embed x.npy --start-from frames/step_000007.npy --snapshots frames",
        "embed x.npy -o run/map.npy",
        "convert x.npy -o run/features.npy",
        "sample frames/sample_map.npy -o frames",
        "place run new.csv -o x.csv",
        "steer run --steps 1 --cost x.csv",
        "steer run --steps 1 --report run/labels.journal",
        "steer run --steps 1 --save second --sigma second/sigma.npy",
        "inspect run --export x.csv",
    ],
)
def test_no_output_replaces_another_file(warpsne, saved, line):
    before = files_of(saved)
    assert "replace" in warpsne.refuses(*line.split())
    assert files_of(saved) == before


def test_another_programs_manifest_makes_no_run(warpsne, saved):
    (saved / "manifest.json").write_text("{}")
    for seed in (0, 1):
        warpsne("embed", "x.npy", "--seed", seed, "-o", "map.npy")
    assert np.load(saved / "map.npy").shape == (200, 2)


@pytest.mark.parametrize(("source", "barred"), [(0o600, 0o077), (0o640, 0o007), (0o644, 0)])
def test_results_are_as_private_as_their_source(warpsne, saved, source, barred):
    (saved / "x.csv").chmod(source)
    (saved / "out").mkdir()
    opened = {"preexec_fn": lambda: os.umask(0)}
    warpsne("embed", "x.csv", "--save", "out/first", "-o", "out/map.csv", **opened)
    (saved / "x.csv").unlink()
    warpsne("steer", "out/first", "--steps", 1, "--save", "out/second", **opened)
    for path in (saved / "out").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~barred


def test_place_score_and_python_see_label_edits(warpsne, saved):
    labels = pd.Series(ws.load(saved / "run").dataset.column("label"))
    assert (labels == "mine").sum() == 10 and labels[0] == "mine"
    warpsne("place", "run", "new.csv", "-o", "placed.csv")
    inherited = pd.read_csv(saved / "placed.csv")["nearest_label"]
    assert list(inherited == "mine") == list(labels[:20] == "mine")
    warpsne("select", "run", "--row", 2, "--neighbours", 19, "--assign", "other")
    assert json.loads(warpsne("score", "run", "--json").stdout)["neighbourhood_hit"] > 0.5


def test_a_map_is_joined_by_identity(warpsne, saved):
    warpsne("embed", "x.csv", "-o", "map.csv")
    whole = pd.read_csv(saved / "map.csv")
    shuffled = whole.sample(frac=1, random_state=0)
    shuffled.to_csv(saved / "shuffled.csv", index=False)
    whole.drop(columns="id").to_csv(saved / "counted.csv")
    scores = {
        warpsne("score", "x.csv", f"{name}.csv", "--json").stdout
        for name in ("map", "shuffled", "counted")
    }
    assert len(scores) == 1
    warpsne("diagnose", "x.csv", "--map", "shuffled.csv", "--save", "theirs")
    assert np.array_equal(
        np.load(saved / "theirs/map.npy"), whole[["tsne_1", "tsne_2"]].astype("f4")
    )

    shuffled.replace("c7", "other").to_csv(saved / "lacking.csv", index=False)
    assert "c7" in warpsne.refuses("embed", "x.csv", "--start-from", "lacking.csv", "-o", "m.csv")
    shuffled.replace("c7", "c8").to_csv(saved / "twice.csv", index=False)
    assert "one identity" in warpsne.refuses("score", "x.csv", "twice.csv")


def test_steer_keeps_the_momentum(warpsne, saved):
    warpsne("embed", "x.csv", "--momentum", 0.5, "--save", "first")
    warpsne("steer", "first", "--steps", 2, "--report", "report.json")
    assert json.loads((saved / "report.json").read_text())["descent"]["schedule"]["momentum"] == 0.5


def test_the_browser_gets_the_token_from_a_private_file(saved, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setenv("HOME", str(saved))
    with ws.inspect(saved / "run", browser=True) as inspector:
        redirect = Path(urlparse(opened[0]).path)
        assert opened[0].startswith("file:") and stat.S_IMODE(redirect.stat().st_mode) == 0o600
        assert inspector.url in redirect.read_text()
    assert not redirect.exists()

"""Supervision, diagnostics and pictures from the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import cdist, pdist


@pytest.fixture
def table(tmp_path):
    """Two overlapping classes in table.csv; a third of the labels are '?'."""
    points = np.random.default_rng(0).normal(size=(450, 5)).astype(np.float32) * [5, 4, 3, 1, 1]
    points[::2, 4] += 1
    frame = pd.DataFrame(points.round(3), columns=list("abcde"))
    frame.insert(0, "id", [f"cell{i}" for i in range(450)])
    frame["kind"] = ["?" if i % 3 == 0 else "xy"[i % 2] for i in range(450)]
    frame.to_csv(tmp_path / "table.csv", index=False)
    return frame


@pytest.fixture
def run(warpsne, table, tmp_path):
    warpsne("embed", "table.csv", "--label", "kind", "--save", "run")
    return tmp_path / "run"


def features(table):
    return table[list("abcde")].to_numpy()


def test_a_saved_run_holds_diagnostics_in_input_order(run, table):
    points, placed = features(table), np.load(run / "map.npy").astype(float)
    near = [np.argsort(cdist(x, x), axis=1)[:, 1:11] for x in (points, placed)]
    shared = np.array([len(set(a) & set(b)) for a, b in zip(*near, strict=True)])
    assert np.allclose(np.load(run / "preservation.npy"), shared / (20 - shared))
    assert np.load(run / "preservation_curve.npy")[9] == pytest.approx(
        np.mean(shared / (20 - shared))
    )
    scaled = [pdist(x) / pdist(x).max() for x in (points, placed)]
    expected = np.histogram2d(*scaled, bins=10, range=[[0, 1]] * 2)[0]
    assert np.abs(np.load(run / "shepard.npy") - expected).sum() <= 4
    curve = np.load(run / "cost_curve.npy")
    assert curve[0, 1] > curve[-1, 1] == pytest.approx(np.load(run / "cost.npy").sum(), abs=1e-4)
    assert np.load(run / "conditional_cost.npy").min() >= 0


def test_a_map_from_elsewhere_gets_the_same_diagnostics(warpsne, run, tmp_path):
    np.savetxt(tmp_path / "other.csv", np.load(run / "map.npy") + 100, delimiter=",")
    warpsne("diagnose", "table.csv", "--map", "other.csv", "--save", "other")
    assert np.allclose(np.load(tmp_path / "other/map.npy"), np.load(run / "map.npy") + 100)
    for name in ("sigma", "cost", "preservation"):
        theirs, ours = (np.load(folder / f"{name}.npy") for folder in (tmp_path / "other", run))
        assert np.corrcoef(theirs, ours)[0, 1] > 0.999
    np.save(tmp_path / "short.npy", np.eye(3))
    assert "450 rows" in warpsne.refuses(
        "diagnose", "table.csv", "--map", "short.npy", "--save", "s"
    )


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_supervision_separates_labels_and_says_so(warpsne, table, label_agreement, device, request):
    env = request.getfixturevalue("emulated") if device == "cuda" else {}
    common = ["embed", "table.csv", "--label", "kind", "--unlabeled", "?", "--device", device]
    common += ["--perplexity", 10, "--steps", 120]
    done = warpsne(*common, "--supervise", 1, "-o", "on.npy", "--report", "on.json", env=env)
    known = (table.kind != "?").to_numpy()
    placed = np.load(warpsne.folder / "on.npy")
    assert label_agreement(placed[known], table.kind[known].to_numpy()) > 0.85
    report = json.loads((warpsne.folder / "on.json").read_text())
    assert report["supervision"] == {"strength": 1, "labelled": 300, "classes": 2}
    assert "supervised" in done.stdout


def test_strength_zero_gives_the_unsupervised_bytes(warpsne, run, tmp_path):
    done = warpsne("embed", "table.csv", "--label", "kind", "--supervise", 0, "-o", "zero.npy")
    assert np.array_equal(np.load(tmp_path / "zero.npy"), np.load(run / "map.npy"))
    assert "supervised" not in done.stdout


def test_supervision_without_clear_labels_is_refused(warpsne, table, tmp_path):
    common = ["embed", "table.csv", "-o", "map.npy", "--supervise"]
    assert "--label" in warpsne.refuses(*common, 0.5)
    assert "0 to 1" in warpsne.refuses(*common, 50, "--label", "kind")
    np.save(tmp_path / "partial.npy", np.arange(450) % 3 - 1)
    assert "--unlabeled=-1" in warpsne.refuses(*common, 1, "--label", "partial.npy")
    warpsne(*common, 1, "--label", "partial.npy", "--unlabeled=-1")


def test_unlabelled_values_stay_unlabelled_in_a_saved_run(warpsne, table, tmp_path):
    warpsne("embed", "table.csv", "--label", "kind", "--unlabeled", "?", "--save", "run")
    warpsne("inspect", "run", "--export", "out.csv")
    out = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert list(out.edited_label) == list(table.kind.replace("?", ""))
    assert list(out.kind) == list(table.kind)


@pytest.mark.parametrize("space", ["euclidean", "cosine", "pca", "map"])
def test_select_finds_the_nearest_in_each_space(warpsne, run, table, space):
    points = np.load(run / "map.npy") if space == "map" else features(table)
    if space == "pca":
        centred = points - points.mean(0)
        points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:3].T
    distances = cdist(points[[7]], points, "cosine" if space == "cosine" else "euclidean")[0]
    listed = warpsne("select", "run", "--id", "cell7", "--space", space, "--neighbours", 20).stdout
    assert list(pd.read_csv(io.StringIO(listed)).row - 1) == list(np.argsort(distances)[:21])


def test_steer_perturbs_a_selection_and_applies_edited_labels(warpsne, run, tmp_path):
    before = np.load(run / "map.npy")
    listed = warpsne("select", "run", "--row", 1, "--neighbours", 14, "--assign", "mine").stdout
    (tmp_path / "rows.csv").write_text(listed)
    rows = pd.read_csv(tmp_path / "rows.csv").row - 1
    warpsne("steer", "run", "--perturb", 5, "--rows", "rows.csv", "--steps", 0, "-o", "kicked.npy")
    moved = np.load(tmp_path / "kicked.npy") - before
    moved = np.hypot(*(moved - np.median(moved, axis=0)).T)
    assert set(np.flatnonzero(moved > 1e-3)) == set(rows)

    warpsne("steer", "run", "--supervise", 1, "--unlabeled", "?", "--save", "steered")
    after = np.load(tmp_path / "steered/map.npy")
    assert pdist(after[rows]).mean() < 0.5 * pdist(before[rows]).mean()
    warpsne("inspect", "steered", "--export", "out.csv")
    assert (pd.read_csv(tmp_path / "out.csv").edited_label == "mine").sum() == 15
    assert "run" in warpsne.refuses("steer", "run", "-o", "run/map.npy")
    assert np.array_equal(np.load(run / "map.npy"), before)


def test_every_kind_of_plot_is_a_picture_of_its_own(warpsne, run, tmp_path):
    (run / "diagnostics.json").unlink()
    colours = [
        "a",
        "density",
        "cost",
        "conditional-cost",
        "preservation",
        "none",
        "features",
        "a,kind",
    ]
    requests = [[], ["--split", "kind"], ["--split", "kind", "--colour", "a,b"]]
    requests += [["--colour", name] for name in colours] + [["--colour", "a", "--range", "0,1"]]
    requests += [["--chart", name] for name in ("shepard", "cost", "preservation", "overview")]
    requests += [["--colour", "cost", "--scale", "log"]]
    requests += [["--chart", "shepard", *more] for more in (["--bins", 20], ["--scale", "log"])]
    pictures = set()
    for request in requests:
        warpsne("plot", "run", "-o", "plot.png", "--plot-size", 200, *request)
        with Image.open(tmp_path / "plot.png") as picture:
            assert picture.getcolors(50) is None
            pictures.add(picture.tobytes())
    assert len(pictures) == len(requests)
    assert (run / "diagnostics.json").exists()
    warpsne("plot", "run", "-o", "plot.png", "--plot-size", 200, "--colour", "@preservation")
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.tobytes() in pictures
    assert "kind" in warpsne.refuses("plot", "run", "--colour", "nothing")
    assert "no classes" in warpsne.refuses("plot", "run", "--split", "a")
    assert "need numbers" in warpsne.refuses("plot", "run", "--colour", "kind", "--scale", "log")
    assert "--chart shepard" in warpsne.refuses("plot", "run", "--bins", 5)


def test_a_pattern_colours_by_the_columns_that_it_matches(warpsne, run, tmp_path):
    for name, colours in (("pattern", "[A-C]"), ("names", "a,b,c")):
        warpsne("plot", "run", "-o", f"{name}.png", "--plot-size", 200, "--colour", colours)
    assert (tmp_path / "pattern.png").read_bytes() == (tmp_path / "names.png").read_bytes()


@pytest.mark.parametrize("command", [["steer", "run"], ["place", "run", "table.csv"]])
def test_a_run_is_saved_although_an_output_fails(warpsne, run, hold, tmp_path, command):
    (tmp_path / "gone").mkdir()
    outputs = ["-o", "first.npy", "-o", "gone/second.npy", "--save", "saved"]
    with warpsne.start(*command, *outputs, env=hold.at("first.npy")) as process:
        hold.wait(process)
        (tmp_path / "gone").rmdir()
        hold.release()
        assert "second.npy" in process.communicate()[1] and process.returncode != 0
    saved, written = np.load(tmp_path / "saved/map.npy"), np.load(tmp_path / "first.npy")
    assert np.array_equal(saved[-450:], written)
    warpsne("export", "saved", "-o", "again.csv")


def test_place_refuses_unusable_label_names_before_it_writes(warpsne, run, tmp_path):
    outputs = ["-o", "placed.csv", "--plot", "placed.png", "--label-names", "a,b,c"]
    assert "--label-names" in warpsne.refuses("place", "run", "table.csv", *outputs)
    assert not list(tmp_path.glob("placed.*"))

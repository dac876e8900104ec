"""The stages, steering, sampling, files, plots and the inspector."""

import io
import pickle
import urllib.request
import warnings

import numpy as np
import pytest
import sklearn.manifold
from matplotlib import pyplot
from scipy.spatial.distance import cdist

import warpsne as ws


@pytest.fixture(scope="module")
def points(blobs):
    return blobs(400)[0]


@pytest.fixture(scope="module")
def labels(blobs):
    return blobs(400)[1]


@pytest.fixture(scope="module")
def result(points, labels):
    names = np.array([f"_${label}^$" for label in labels])
    dataset = ws.Dataset(points, list("abcdefghij"), metadata={"kind": names}, label="kind")
    return ws.embed(dataset, diagnostics=True)


def test_stages_agree_with_numpy(points, labels, label_agreement):
    reduced, fitted = ws.pca(points, 3)
    variances = np.linalg.eigvalsh(np.cov(points.T))[::-1]
    np.testing.assert_allclose(reduced.var(0, ddof=1), variances[:3], rtol=1e-3)
    np.testing.assert_allclose((points - fitted.mean) @ fitted.components, reduced, atol=1e-3)

    graph = ws.neighbours(points, 30, metric="manhattan")
    distances = cdist(points, points, "cityblock")
    np.testing.assert_allclose(graph.distances, np.sort(distances)[:, 1:31], rtol=1e-5)
    np.testing.assert_allclose(
        np.take_along_axis(distances, graph.indices, 1), graph.distances, 1e-5
    )

    p = ws.affinities(graph, [5, 10])
    assert p.matrix.sum() == pytest.approx(1, 1e-4) and abs(p.matrix - p.matrix.T).max() == 0
    assert label_agreement(ws.embed(graph, perplexity=10).map, labels) == 1
    from_affinities = ws.embed(pickle.loads(pickle.dumps(p)))
    assert label_agreement(from_affinities.map, labels) == 1
    np.testing.assert_array_equal(from_affinities.sigma, p.sigma)
    with pytest.raises(ws.InputError, match="features"):
        from_affinities.place(points)


def test_stepping_pausing_and_watching_change_nothing(points, result):
    frames = {}
    watched = ws.embed(points, snapshot=frames.__setitem__, snapshot_every=50)
    first = ws.Optimiser(points)
    first.advance(50)
    np.testing.assert_array_equal(first.map, frames[50])
    assert (first.step, first.finished) == (50, False)
    assert first.cost().total > result.kl_divergence
    second = ws.Optimiser(points)
    second.restore(pickle.loads(pickle.dumps(first.state())))
    assert second.finish().map.tobytes() == watched.map.tobytes() == result.map.tobytes()
    with pytest.raises(ws.Error, match="finished"):
        second.advance()


def test_a_state_carries_the_refinement_of_the_mesh(points):
    optimiser = ws.Optimiser(points)
    optimiser.restore({**optimiser.state(), "refinement": 2})
    assert optimiser.state()["refinement"] == 2


def test_steering(points, labels, result):
    optimiser = ws.Optimiser(points)
    optimiser.supervise(["a", None, "b", float("nan")] * 100, 0.5)
    optimiser.run()
    before = optimiser.map
    optimiser.perturb(3, rows=labels == 2)
    moved = optimiser.map - before
    moved -= moved[0]  # the map is centred again
    np.testing.assert_array_equal(np.abs(moved).max(1) > 1e-3, labels == 2)
    assert optimiser.finish().report["supervision"]["labelled"] == 200
    unsupervised = ws.embed(points, labels=labels, supervise=0)
    np.testing.assert_array_equal(unsupervised.map, result.map)
    with pytest.raises(ws.InputError, match="400"):
        ws.embed(points, labels=labels[1:], supervise=1)


def test_selection(points, labels):
    expected = np.argsort(cdist(points[7:8], points)[0])[1:61]
    np.testing.assert_array_equal(ws.select_around(points, 7, 60), expected)
    assert set(labels[ws.select_around(points, 7, 60, geodesic=True)]) == {7}


def test_scores_and_diagnostics(points, result):
    scores = ws.score(result.dataset, result)
    expected = sklearn.manifold.trustworthiness(points, result.map, n_neighbors=10)
    assert scores["trustworthiness"] == pytest.approx(expected, abs=1e-4)
    assert scores["neighbourhood_hit"] == 1

    near = [np.argsort(cdist(space, space))[:, 1:11] for space in (points, result.map)]
    kept = np.array([len(np.intersect1d(*pair)) for pair in zip(*near, strict=True)])
    foreign = ws.measure(points, result.map.astype(float))
    for diagnostics in (result.diagnostics, foreign.diagnostics):
        np.testing.assert_allclose(diagnostics.preservation, kept / (20 - kept), atol=1e-6)
        assert diagnostics.shepard.sum() == 400 * 399 // 2
    assert foreign.kl_divergence == pytest.approx(result.kl_divergence, 1e-3)


def test_a_sample_is_saved_and_extended(points, tmp_path):
    settings = {"sample": 0.5, "sample_perplexity": 5}
    ws.embed_sample(points, **settings).save(tmp_path / "sample")
    sample = ws.SampleMap.load(tmp_path / "sample")
    assert sample.map.shape == (200, 2)
    np.testing.assert_array_equal(
        ws.embed(points, extend=sample).map, ws.embed(points, **settings).map
    )
    with pytest.raises(ws.InputError):
        ws.embed(points + 1, extend=sample)
    assert len(ws.compare_sample_graphs(points, [5], sample=0.5)["trials"]) == 3


def test_the_grid(points, labels, tmp_path):
    settings = {"labels": labels, "sample": 0.5, "steps": 40}
    arguments = (points, tmp_path / "grid", [5, [5, 10]], [10, "scaled"])
    assert not ws.grid(*arguments, task=(1, 2), **settings).complete
    grid = ws.grid(*arguments, task=(2, 2), **settings)
    assert (grid.row_names, grid.column_names) == (["5", "5+10"], ["10", "scaled"])
    assert grid.cells[3].perplexities == [10, 20]
    assert grid.cells[0].knn == pytest.approx(ws.score(points, grid.cells[0].map)["knn"])
    assert len(ws.plot.grid(ws.Grid.load(tmp_path / "grid"), labels).axes) == 4


def test_runs_pass_between_python_and_the_command_line(warpsne, points, result):
    pickle.loads(pickle.dumps(result)).save(warpsne.folder / "ours")
    loaded = ws.load(warpsne.folder / "ours")
    assert loaded.report == result.report
    assert list(loaded.dataset.metadata["kind"]) == list(result.dataset.metadata["kind"])
    with pytest.raises(ws.InputError, match="finished"):
        result.save(warpsne.folder / "ours")

    ws.write(warpsne.folder / "x.csv", result.dataset)
    warpsne("place", "ours", "x.csv", "-o", "placed.npy")
    np.testing.assert_array_equal(np.load(warpsne.folder / "placed.npy"), result.place(points).map)
    warpsne("embed", "x.csv", "--standardise", "--pca", 5, "--save", "theirs")
    warpsne("place", "theirs", "x.csv", "-o", "placed.npy")
    placed = ws.load(warpsne.folder / "theirs").place(points)
    np.testing.assert_allclose(placed.map, np.load(warpsne.folder / "placed.npy"), atol=0.05)


@pytest.mark.filterwarnings("ignore::warpsne.Notice")
def test_readers(tmp_path):
    path = tmp_path / "x.csv"
    path.write_bytes(b"id;a;b;n;kind\n007;1,5;2;4;caf\xe9\n008;3;4,25;5;\n")
    dataset = ws.read(path, exclude="n", rename={"a": "first"}, label="kind")
    np.testing.assert_array_equal(dataset.features, [[1.5, 2], [3, 4.25]])
    assert (dataset.feature_names, dataset.ids) == (["first", "b"], ["007", "008"])
    assert dataset.metadata["n"].tolist() == [4, 5]
    assert dataset.metadata["kind"][1] is None
    ws.write(tmp_path / "map.csv", np.zeros((2, 2)), dataset)
    assert b"007,0,0,4,caf\xe9" in (tmp_path / "map.csv").read_bytes()
    assert ws.describe(path)["rows"] == 2
    with pytest.raises(ws.InputError, match=r"x\.csv"):
        ws.write(path, np.zeros((2, 2)), dataset)


def test_plots_are_figures_in_data_coordinates(points, labels, result):
    figure = ws.plot.map(result)
    figure.canvas.draw()
    dots = figure.axes[0].collections[0]
    colour_at = dict(
        zip(map(tuple, dots.get_offsets()), map(tuple, dots.get_facecolors()), strict=True)
    )
    assert (
        len({(colour_at[tuple(y)], label) for y, label in zip(result.map, labels, strict=True)})
        == 10
    )
    assert len(set(colour_at.values())) == len(figure.axes[0].get_legend().get_texts()) == 10

    panels = ws.plot.panels(result, ["a", "cost", "density", "preservation"])
    np.testing.assert_array_equal(
        np.sort(panels.axes[0].collections[0].get_array()), np.sort(points[:, 0])
    )
    assert ws.plot.shepard(result).axes[0].images[0].get_array().sum() == 400 * 399 // 2
    assert ws.plot.cost(result).axes[0].lines[0].get_ydata()[-1] == pytest.approx(
        result.kl_divergence, 1e-3
    )
    assert list(ws.plot.preservation(result).axes[0].lines[0].get_ydata()) == list(
        result.diagnostics.curve
    )
    for dims in (1, 3):
        ws.plot.map(points[:, :dims], labels).canvas.draw()
    pyplot.close("all")


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_many_dots_look_as_matplotlib_draws_them(kind):
    points = np.random.default_rng(0).exponential([1, 2], (101_000, 2)).astype(np.float32)
    numbers = np.where(points[:, 0] > 2, np.nan, points[:, 1])
    colour = {"classes": (points[:, 1] > 1).astype(int), "numbers": numbers}[kind]

    def picture(**scatter):
        figure = ws.plot.map(points, colour, s=0.3, **scatter)
        figure.axes[0].set(xlim=(0.5, 5), ylim=(4.5, 0))
        figure.canvas.draw()
        pixels = np.array(figure.canvas.buffer_rgba(), float)
        return figure, pixels.reshape(70, 10, 84, 10, 4).mean(axis=(1, 3))

    (figure, quick), (other, usual) = picture(), picture(marker="o")
    assert type(figure.axes[0].collections[0]) is not type(other.axes[0].collections[0])
    assert np.abs(quick - usual).mean() < 0.15 * np.abs(255 - usual).mean()
    saved = io.BytesIO()
    pickle.loads(pickle.dumps(figure)).savefig(saved, format="svg")
    assert b"<image" in saved.getvalue()
    pyplot.close("all")


@pytest.mark.parametrize("rows", [50_000, 400_000])
def test_rare_high_values_show_in_a_crowd(rows):
    random = np.random.default_rng(0)
    points, values = random.normal(size=(rows, 2)), random.normal(size=rows)
    rare = np.flatnonzero(np.hypot(*points.T) < 0.3)[:: rows // 2000]
    values[rare] = 12
    figure = ws.plot.map(points, values, s=0.5 if rows > 100_000 else 9)
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())[::-1]
    x, y = figure.axes[0].transData.transform(points[rare]).astype(int).T
    red, _, blue, _ = pixels[y, x].T.astype(int)
    assert np.mean(red - blue > 100) > 0.9
    pyplot.close("all")


def test_the_inspector_serves_and_hands_back(result, labels, tmp_path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with ws.inspect(result, browser=False) as inspector:
        assert b"<html" in direct.open(inspector.url).read()
        assert f'<iframe src="{inspector.url}"' in inspector._repr_html_()
        assert list(inspector.labels) == list(result.dataset.metadata["kind"])
        inspector.selection = labels == 3
        np.testing.assert_array_equal(inspector.selection, np.flatnonzero(labels == 3))
        inspector.write_html(tmp_path / "map.html")
        np.testing.assert_array_equal(inspector.map, result.map)
    with pytest.raises(OSError, match="refused"):
        direct.open(inspector.url)


def test_the_inspector_embeds_live(points, labels, label_agreement):
    with ws.inspect(points, pca=5, browser=False) as inspector:
        inspector.wait()
        assert label_agreement(inspector.map, labels) > 0.98
        assert set(inspector.labels) == {None}


def test_placed_events_are_written_on_the_axes_of_their_map(blobs, tmp_path):
    import flowio

    points = blobs(200, 3)[0]
    for name, events in (("all", points), ("some", points[::10])):
        with (tmp_path / f"{name}.fcs").open("wb") as file:
            flowio.create_fcs(file, events.ravel().tolist(), ["a", "b", "c"])
    with warnings.catch_warnings(action="ignore", category=ws.Notice):
        result = ws.embed(tmp_path / "all.fcs", steps=30)
        ws.write(tmp_path / "a.fcs", result)
        ws.write(tmp_path / "b.fcs", result.place(tmp_path / "some.fcs"))
    mapped, placed = (flowio.FlowData(tmp_path / name).text for name in ("a.fcs", "b.fcs"))
    assert placed["warpsne_channel_tsne_1"] == mapped["warpsne_channel_tsne_1"]


def test_the_widths_of_supplied_affinities_are_saved(blobs, tmp_path):
    p = ws.affinities(ws.neighbours(blobs(200)[0], 30), 10)
    result = ws.embed(p, steps=10, save=tmp_path / "run")
    np.testing.assert_array_equal(result.sigma, p.sigma)
    np.testing.assert_array_equal(ws.load(tmp_path / "run").sigma, p.sigma)
    with pytest.raises(ws.InputError, match="each of 200 rows"):
        ws.embed(ws.Affinities(p.matrix, p.sigma[:5]))

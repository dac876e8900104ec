import io

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from PIL import Image

import warpsne as library


def test_markers_name_the_populations(warpsne, cells, tmp_path):
    names = pd.read_csv(io.StringIO(warpsne("names", "run", "--of", "kind").stdout), index_col=0)
    assert set(names.name["helper"].split()) >= {"CD3+", "CD4+", "CD8−"}
    assert names.name["b"].startswith("CD19+") and names.name["b"].count("+") == 1
    assert names["count"].to_dict() == cells.kind.value_counts().to_dict()
    run = tmp_path / "run"
    assert (
        library.names(run, "kind") == library.names(library.load(run), "kind") == dict(names.name)
    )
    assert library.names(run, where="CD56>2.5")["selection"] == names.name["nk"]
    assert library.names(run, rows=cells.kind == "nk", terms=1) == {"selection": "CD56+"}


def test_metals_and_remarks_are_left_out_unless_they_tell_markers_apart(study):
    renamed = {"CD19": "142Nd_CD19", "CD14": "CD14-160 (v)", "CD4": "DNA-191", "CD8": "DNA-193"}
    result = library.embed(library.read(study(50).rename(columns=renamed), columns="*"))
    names = library.names(result, "kind", terms=1)
    assert (names["b"], names["monocyte"], names["killer"]) == ("CD19+", "CD14+", "DNA-193+")
    monocytes = np.flatnonzero(result.dataset.column("kind") == "monocyte")
    assert np.array_equal(library.rows_where(result, "CD14>2.5"), monocytes)


def test_keywords_name_texts(blobs):
    points, labels = blobs(500)
    random = np.random.default_rng(0)
    topics = ["chess", "fonts", "audio", "python", "mail", "robot", "image", "ruby", "tex", "gnu"]
    common = [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    texts = [f"The {topics[k].title()} of {' '.join(random.choice(common, 3))}" for k in labels]
    result = library.embed(library.Dataset(points, metadata={"text": texts, "k": labels}))
    assert list(library.names(result, "k", terms=1).values()) == topics


def test_the_marker_table_holds_the_medians(warpsne, cells, tmp_path):
    table = library.markers(tmp_path / "run", "kind")
    expected = cells.groupby("kind")[table.features].median().loc[table.classes]
    np.testing.assert_allclose(table.levels, expected, atol=1e-6)
    warpsne("plot", "run", "--chart", "markers", "-o", "markers.png")
    assert len(Image.open(tmp_path / "markers.png").getcolors(1 << 20)) > 20
    axes = library.plot.markers(tmp_path / "run").axes[0]
    assert any("CD19+" in tick.get_text() for tick in axes.get_yticklabels())
    axes = library.plot.map(library.load(tmp_path / "run")).axes[0]
    assert any("CD19+" in text.get_text() for text in axes.texts)


@pytest.fixture
def atlas(blobs, tmp_path):
    points, labels = blobs(500, 20)
    genes = np.random.default_rng(0).exponential(size=(500, 300)).astype("f4")
    genes[genes < 1.5] = 0
    genes[np.arange(500), 7 * labels] += 6
    obs = pd.DataFrame({"kind": pd.Categorical(labels.astype(str))}, [f"c{n}" for n in range(500)])
    var = pd.DataFrame(index=[f"G{n}" for n in range(300)])
    data = anndata.AnnData(scipy.sparse.csr_matrix(genes), obs, var, obsm={"X_pca": points})
    data.write_h5ad(tmp_path / "atlas.h5ad")
    return data


def test_a_run_of_components_has_its_files_genes(warpsne, atlas, tmp_path):
    warpsne("embed", "atlas.h5ad", "--matrix", "X_pca", "--where", "kind!=3", "--save", "run")
    result = library.load(tmp_path / "run")
    assert library.names(result, "kind", terms=1) == {
        str(k): f"G{7 * k}" for k in range(10) if k != 3
    }
    expected = atlas[atlas.obs.kind != "3", "G14"].X.toarray().ravel()
    assert np.array_equal(result.dataset.column("G14"), expected)
    warpsne("plot", "run", "--colour", "G14,G21", "-o", "genes.png")
    assert "G999" in warpsne.refuses("plot", "run", "--colour", "G999")
    atlas[::-1].copy().write_h5ad(tmp_path / "atlas.h5ad")
    assert "other cells" in warpsne.refuses("plot", "run", "--colour", "G14")


def test_a_copy_of_the_input_gets_the_labels_edited_in_python(warpsne, atlas, tmp_path):
    warpsne("embed", "atlas.h5ad", "--label", "kind", "--save", "run")
    result = library.load(tmp_path / "run")
    library.write(tmp_path / "before.h5ad", result)
    assert "edited_label" not in anndata.read_h5ad(tmp_path / "before.h5ad").obs
    library.label(result, "rare", rows=[0, 1])
    library.write(tmp_path / "after.h5ad", result)
    obs = anndata.read_h5ad(tmp_path / "after.h5ad").obs
    assert list(obs.kind) == list(atlas.obs.kind)
    assert list(obs.edited_label) == ["rare", "rare", *list(atlas.obs.kind)[2:]]


def test_edits_keep_their_name_although_the_input_was_relabelled(warpsne, atlas, tmp_path):
    warpsne("embed", "atlas.h5ad", "--label", "kind", "--cluster", "--save", "run")
    warpsne("label", "run", "--cluster", "0=rare")
    atlas.obs["kind"] = list(atlas.obs.kind)[::-1]
    atlas.write_h5ad(tmp_path / "atlas.h5ad")
    warpsne("export", "run", "-o", "copy.h5ad")
    obs = anndata.read_h5ad(tmp_path / "copy.h5ad").obs
    assert list(obs.edited_label == "rare") == list(obs.cluster == "0")


def test_a_copy_of_the_input_gets_any_column_changed_in_python(atlas, tmp_path):
    result = library.embed(tmp_path / "atlas.h5ad", steps=10)
    result.dataset.metadata["kind"] = np.array(list(atlas.obs.kind)[::-1])
    library.write(tmp_path / "copy.h5ad", result)
    obs = anndata.read_h5ad(tmp_path / "copy.h5ad").obs
    assert list(obs) == [*atlas.obs, "kind_2"]
    assert list(obs.kind) == list(atlas.obs.kind) == list(obs.kind_2)[::-1]


def test_panels_of_genes_come_where_they_are_named(warpsne, atlas, tmp_path):
    warpsne("embed", "atlas.h5ad", "--matrix", "X_pca", "--save", "run")
    pictures = set()
    for colours in ("G14,cost,G21", "G14,G21,cost", "cost,G14,G21"):
        warpsne("plot", "run", "--colour", colours, "-o", "panels.png")
        pictures.add((tmp_path / "panels.png").read_bytes())
    assert len(pictures) == 3


@pytest.mark.filterwarnings("ignore")
def test_scanpy_goes_on_from_the_written_graph(warpsne, atlas, tmp_path):
    import scanpy

    warpsne("embed", "atlas.h5ad", "--matrix", "X_pca", "--cluster", "--save", "run")
    warpsne("export", "run", "--with-graph", "-o", "ours.h5ad")
    library.write(tmp_path / "python.h5ad", library.load(tmp_path / "run"), with_graph=True)
    ours, python = (anndata.read_h5ad(tmp_path / name) for name in ("ours.h5ad", "python.h5ad"))
    scanpy.pp.neighbors(atlas, ours.uns["neighbors"]["params"]["n_neighbors"], use_rep="X_pca")
    for key in ("distances", "connectivities"):
        assert abs(ours.obsp[key] - atlas.obsp[key]).max() < 2e-3
        assert ours.obsp[key].indices.dtype == ours.obsp[key].indptr.dtype
        assert (ours.obsp[key] != python.obsp[key]).nnz == 0
    assert ours.obs.cluster.dtype == python.obs.cluster.dtype == "category"
    assert scanpy.Neighbors(ours).n_neighbors == scanpy.Neighbors(atlas).n_neighbors
    assert "h5ad" in warpsne.refuses("export", "run", "--with-graph", "-o", "map.csv")


def test_clusters_leave_the_picture_of_edited_labels_alone(warpsne, study, tmp_path):
    study(50).to_csv(tmp_path / "cells.csv")
    warpsne("embed", "cells.csv", "--save", "run")
    warpsne("label", "run", "--where", "CD3>2", "--assign", "T cells")
    warpsne("steer", "run", "--steps", 0, "--plot", "before.png")
    warpsne("cluster", "run")
    warpsne("steer", "run", "--steps", 0, "--plot", "after.png")
    assert (tmp_path / "after.png").read_bytes() == (tmp_path / "before.png").read_bytes()


def test_the_written_graph_keeps_to_the_chosen_device(warpsne, blobs, emulated, tmp_path):
    # So many rows on one thread make the automatic choice try a card.
    np.save(tmp_path / "x.npy", blobs(70_000, 4)[0])
    job = ["embed", "x.npy", "--pca", 3, "--device", "cpu", "--with-graph", "-o", "map.h5ad"]
    job += ["--threads", 1, "--steps", 2, "--early-steps", 1]
    loaded = warpsne(*job, env=emulated | {"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and emulated["WARPSNE_CUDA_MODULE"] not in loaded

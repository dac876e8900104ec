import numpy as np
import pandas as pd
import pytest

import warpsne as library


def test_conditions_agree_with_pandas(study):
    table = study(30)
    result, random = library.embed(table, steps=2, early_steps=1), np.random.default_rng(0)
    for _ in range(40):
        marker, sign = random.choice(["CD3", "CD4", "CD56"]), random.choice(["<", "<=", ">", ">="])
        bound = np.sort(table[marker])[random.integers(100, 260)]
        kinds, equal = (
            list(random.choice(table.kind.unique(), 3, replace=False)),
            random.random() < 0.5,
        )
        by_marker = pd.eval(
            f"values {sign} bound", local_dict={"values": table[marker], "bound": bound}
        )
        expected = np.flatnonzero(by_marker & (table.kind.isin(kinds) == equal))
        where = f"{marker} {sign} {bound!s} and kind{'=' if equal else '!='}{','.join(kinds)}"
        if len(expected) == 0:
            with pytest.raises(library.InputError, match="leaves none"):
                library.rows_where(result, where)
        else:
            assert np.array_equal(library.rows_where(result, where), expected), where


@pytest.mark.parametrize(
    ("where", "cause"),
    [("CD33>1", "CD3"), ("kind=t", "helper"), ("CD3>high", "not a number"), ("CD3", "quote")],
)
def test_a_bad_condition_is_explained(warpsne, study, where, cause):
    study(20).to_csv(warpsne.folder / "cells.csv")
    assert cause in warpsne.refuses("embed", "cells.csv", "--where", where, "-o", "map.npy")


def test_filtering_an_input_equals_a_filtered_input(warpsne, study, tmp_path):
    table = study(60)
    table.to_csv(tmp_path / "all.csv")
    table[(table.CD3 > 2) & (table.condition == "control")].to_csv(tmp_path / "some.csv")
    where = ["CD3>2", "condition=control"]
    warpsne(
        "embed", "all.csv", "--where", where[0], "--where", where[1], "--standardise", "-o", "a.csv"
    )
    warpsne("embed", "some.csv", "--standardise", "-o", "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    from_frame = library.embed(library.read(table, where=where, standardise=True))
    expected = pd.read_csv(tmp_path / "b.csv")
    assert list(from_frame.dataset.ids) == list(expected.id)
    assert np.array_equal(from_frame.map, expected[["tsne_1", "tsne_2"]].to_numpy("f4"))
    drawn = library.read(tmp_path / "all.csv", where="kind=nk", per_file=25)
    assert list(drawn.column("kind")) == ["nk"] * 25


def test_labels_of_a_subset_go_back_to_its_parent(warpsne, cells, tmp_path):
    warpsne("label", "run", "--where", "CD3>2.5", "--assign", "T")
    warpsne("embed", "run", "--where", "label=T", "--cluster", "--resolution", 0.1, "--save", "t")
    subset = library.load(tmp_path / "t").dataset
    assert (
        list(subset.ids) == list(cells.index[cells.CD3 > 2.5])
        and "parent_cluster" in subset.metadata
    )
    warpsne("label", "t", "--cluster", "0=T helper")
    warpsne("label", "run", "--where", "kind=killer", "--assign", "later")
    warpsne("label", "run", "--from", "t")
    labels = pd.Series(library.load(tmp_path / "run").dataset.column("label")).fillna("")
    assert list(labels) == list(
        cells.kind.map({"helper": "T helper", "killer": "later"}).fillna("")
    )
    warpsne("label", "run", "--undo")
    assert "T helper" not in library.load(tmp_path / "run").dataset.column("label")

    parent = library.load(tmp_path / "run")
    again = library.embed(parent, where="CD3>2.5", cluster=True, resolution=0.1)
    assert np.array_equal(again.map, library.load(tmp_path / "t").map)
    library.label_clusters(again, {"T helper": 0})
    for target in (parent, tmp_path / "run"):
        assert library.copy_labels(again, target) == (cells.kind == "helper").sum()
    for run in (parent, library.load(tmp_path / "run")):
        assert list(pd.Series(run.dataset.column("label")).fillna("")) == list(labels)


def test_a_subset_keeps_the_space_and_refuses_another_parent(warpsne, blobs, tmp_path):
    for name, seed in (("x", 0), ("y", 1)):
        np.save(tmp_path / name, blobs(300, 30, seed)[0])
        warpsne(
            "embed", f"{name}.npy", "--metric", "cosine", "--pca", 8, "--cluster", "--save", name
        )
    warpsne("embed", "x", "--where", "cluster<4", "--save", "part")
    part = library.load(tmp_path / "part")
    assert (part.report["options"]["metric"], part.report["pca"]) == ("cosine", 8)
    assert np.array_equal(library.embed(tmp_path / "x", where="cluster<4").map, part.map)
    warpsne("label", "part", "--where", "parent_cluster=1", "--assign", "one")
    assert "subset was taken from" in warpsne.refuses("label", "y", "--from", "part")
    assert "--log1p" in warpsne.refuses("embed", "x", "--log1p", "-o", "map.npy")


def test_a_mistake_in_one_renaming_leaves_the_labels_alone(warpsne, cells, tmp_path):
    assert "99" in warpsne.refuses("label", "run", "--cluster", "0,1=T", "--cluster", "99=B")
    assert "'2= '" in warpsne.refuses("label", "run", "--cluster", "0,1=T", "--cluster", "2= ")
    assert library.load(tmp_path / "run").dataset.label is None


def test_an_exported_subset_records_the_settings_of_its_map(warpsne, cells, tmp_path):
    import anndata

    warpsne("export", "run", "--where", "kind=nk", "-o", "some.h5ad")
    some = anndata.read_h5ad(tmp_path / "some.h5ad")
    assert list(some.obs_names) == list(cells.index[cells.kind == "nk"])
    assert some.uns["tsne"]["params"]["perplexity"] == 30

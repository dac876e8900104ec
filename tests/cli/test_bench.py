"""`warpsne bench`. Times are checked only against each other."""

import json

import numpy as np
import pytest

NO_CARD = {"WARPSNE_CUDA_MODULE": "missing.so"}
QUICK = ("--points", 200, "--features", 4, "--repeats", 1, "--steps", 30, "--perplexity", 5)


def test_without_a_gpu_it_says_why_and_reports_the_cpu(warpsne):
    text = warpsne("bench", *QUICK, env=NO_CARD).stdout
    assert "200 rows x 4 columns" in text and "No GPU was timed: cannot load the CUDA" in text
    for name in ("neighbours", "descent", "whole job", "first job", "cost", "recall", "KNN", "CPD"):
        assert name in text
    assert "CPU / GPU" not in text
    assert "missing.so" in warpsne("bench", *QUICK, "--device", "cuda", env=NO_CARD, code=1).stderr


def test_quality_is_what_embed_and_score_give(warpsne, blobs, tmp_path):
    np.save(tmp_path / "x.npy", blobs(400)[0])
    options = ("--device", "cpu", "--metric", "cosine", "--seed", 3)
    found = json.loads(warpsne("bench", "x.npy", "--json", *options).stdout)
    warpsne("embed", "x.npy", "-o", "map.npy", "--report", "report.json", *options)
    report = json.loads((tmp_path / "report.json").read_text())
    scores = json.loads(warpsne("score", "x.npy", "map.npy", "--json", *options).stdout)
    cpu = found["cpu"]
    assert (cpu["knn"], cpu["cpd"]) == (scores["knn"], scores["cpd"])
    assert cpu["cost"] == report["descent"]["kl_divergence"]
    assert cpu["recall"] == report["search"]["recall"]
    assert sum(stage["seconds"] for stage in cpu["report"]["stages"]) <= cpu["warm_seconds"]
    assert (found["input"], found["rows"], found["repeats"]) == ("x.npy", 400, 3)
    assert found["cuda"] is None and found["speed_up"] is None and "cpu" in found["why_no_gpu"]


def test_the_emulator_is_never_called_a_gpu(warpsne, emulated):
    found = json.loads(warpsne("bench", *QUICK, "--json", env=emulated).stdout)
    cuda = found["cuda"]
    assert (found["cpu"]["kind"], cuda["kind"], found["speed_up"]) == ("CPU", "emulator", None)
    assert cuda["report"]["device"] == "cuda"
    assert cuda["cost"] == pytest.approx(found["cpu"]["cost"], rel=0.1)
    assert cuda["cold_seconds"] == pytest.approx(cuda["opening_seconds"] + cuda["first_seconds"])
    text = warpsne("bench", *QUICK, env=emulated).stdout
    assert text.count("emulator\n") == 3 and "GPU" not in text.replace("not a GPU", "")


def test_a_card_that_is_too_small_leaves_the_cpus_figures(warpsne, emulated):
    small = {**emulated, "WARPSNE_EMULATOR_MEMORY": 1 << 20}
    options = ("--points", 3000, "--repeats", 1, "--steps", 5, "--json")
    found = json.loads(warpsne("bench", *options, env=small).stdout)
    assert found["cuda"] is None and "memory" in found["why_no_gpu"] and found["cpu"]["knn"] > 0


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("--repeats", 0), 2, "1 to 1000"),
        (("--features", 0), 2, "--features"),
        (("--points", 1), 2, "row"),
        (("--points", 10**9, "--features", 10**5), 1, "lower --points"),
        (("x.npy", "--points", 5), 2, "generated points"),
    ],
)
def test_bad_requests_are_refused(warpsne, arguments, code, words):
    assert words in warpsne("bench", *arguments, code=code).stderr

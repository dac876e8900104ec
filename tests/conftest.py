"""Fixtures for every Python test. WARPSNE_BUILD names a build folder other than build/."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ.get("WARPSNE_BUILD", Path(__file__).parents[1] / "build")).resolve()
sys.path.insert(0, str(BUILD / "python"))
os.environ["MPLBACKEND"] = "agg"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each folder runs in one process, so that its costly fixtures are made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


class CommandLine:
    """Runs the warpsne command in `folder`."""

    binary = BUILD / "bin" / "warpsne"

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, env=None, prefix=(), **options):
        """A running process with piped text streams. `env` adds variables; None removes one."""
        merged = {**os.environ, **(env or {})}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*prefix, self.binary, *map(str, arguments)],
            env={name: str(value) for name, value in merged.items() if value is not None},
            **{"cwd": self.folder, **pipes, **options},
        )

    def __call__(self, *arguments, code=0, timeout=300, **options):
        """Runs to the end, checks the exit code, and returns a CompletedProcess."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert process.returncode == code, f"exit code {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(process.args, code, out, err)

    def refuses(self, *arguments, **options):
        """The message of a run that must end as bad usage or input."""
        return self(*arguments, code=2, **options).stderr

    def wait_for(self, process, pattern):
        """Until a file of that pattern exists in the folder, or the process ends."""
        while process.poll() is None:
            try:
                if any(self.folder.glob(pattern)):
                    return
            except FileNotFoundError:
                pass  # The job removed an old checkpoint meanwhile.
            time.sleep(0.0002)


@pytest.fixture
def warpsne(tmp_path):
    """The command, run in tmp_path: warpsne("embed", "x.npy", "-o", "map.npy")."""
    return CommandLine(tmp_path)


class Hold:
    """Keeps a job at a known point until it gets a signal or is released. See support/hold.c."""

    def __init__(self, library, warpsne):
        self.library, self.warpsne = library, warpsne
        self.mark = warpsne.folder / "held"

    def at(self, pattern):
        """Variables under which the command waits once it has written a file of that pattern."""
        self.release()
        return {
            "LD_PRELOAD": self.library,
            "HOLD_AT": f"*{pattern}",
            "HOLD_MARK": self.mark,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def wait(self, process):
        self.warpsne.wait_for(process, self.mark.name)
        assert process.poll() is None, "the job ended before it was held"

    def release(self):
        self.mark.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def hold_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("hold") / "hold.so"
    source = Path(__file__).parent / "support" / "hold.c"
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def hold(hold_library, warpsne):
    """For a job that must still be running: start it under hold.at(pattern), then hold.wait(it)."""
    return Hold(hold_library, warpsne)


@pytest.fixture(scope="session")
def blobs():
    """blobs(rows, cols=10, seed=0) gives float32 points in ten far clusters, and their labels."""

    def make(rows, cols=10, seed=0):
        random = np.random.default_rng(seed)
        labels = np.arange(rows) % 10
        points = random.normal(size=(rows, cols)) + 8 * random.normal(size=(10, cols))[labels]
        return points.astype(np.float32), labels

    return make


@pytest.fixture(scope="session")
def label_agreement():
    """label_agreement(map, labels) is the share of points whose nearest other has their label."""
    from scipy.spatial import cKDTree

    def share(points, labels):
        nearest = cKDTree(points).query(points, 2)[1][:, 1]
        return np.mean(np.asarray(labels)[nearest] == labels)

    return share


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets that WARPSNE_SHARED names."""
    if not os.environ.get("WARPSNE_SHARED"):
        pytest.skip("WARPSNE_SHARED is not set")
    return Path(os.environ["WARPSNE_SHARED"]).resolve()


@pytest.fixture(scope="session")
def emulated():
    """Variables under which `--device cuda` runs the CUDA sources on the emulator."""
    module = BUILD / "lib" / "libwarpsne_cuda_emulated.so"
    if not module.exists():
        pytest.skip(f"{module} has not been built")
    return {"WARPSNE_CUDA_MODULE": str(module)}


@pytest.fixture(scope="session")
def loopback_mpi(tmp_path_factory):
    """Variables under which mpirun starts any number of ranks here, and on no other interface."""
    if not shutil.which("mpirun") or not (BUILD / "lib" / "libwarpsne_mpi.so").exists():
        pytest.skip("Open MPI is not installed, or the MPI module was not built")
    settings = {
        "btl": "self,vader",
        "pml": "ob1",
        "plm": "isolated",
        "ras": "^slurm",
        "btl_tcp_if_include": "lo",
        "oob_tcp_if_include": "lo",
        "mpi_yield_when_idle": "1",
        "odls_base_sigkill_timeout": "0",
        "rmaps_base_oversubscribe": "1",
        "orte_tmpdir_base": str(tmp_path_factory.mktemp("mpi")),
    }
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return as_root | {f"OMPI_MCA_{name}": value for name, value in settings.items()}

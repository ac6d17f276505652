import os
from pathlib import Path

import pytest
from filelock import FileLock
from support import lacking

from pairflow.sources.synthetic import corpus

os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"  # or `datasets` reports each load to its makers
# pytest's workers share the cores, where threads that spin as they wait would starve each other.
os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture(scope="session")
def annotations():
    """Twelve per item, so that the simulation samples every one."""
    return corpus(items=160, per_item=12)


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Fill a folder once for all of pytest's worker processes."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def made(name, make):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                make(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return made


@pytest.fixture(scope="session")
def encoder(once, annotations):
    from support.encoders import save_tiny_encoder

    return once("encoder", lambda folder: save_tiny_encoder(folder, annotations["text"]))


@pytest.fixture(scope="session")
def mirror():
    folder = os.environ.get("PAIRFLOW_MIRROR", "")
    if not (folder and (Path(folder) / "kern2023").is_dir()):
        lacking("data", "needs real data: set PAIRFLOW_MIRROR to a folder of the sources")
    return Path(folder).resolve()


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

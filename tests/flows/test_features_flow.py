import shutil
from dataclasses import replace

import pytest

from stvgbert.files import file_digest
from stvgbert.project.params_file import set_params
from stvgbert.project.project import Project
from tests.projects import stvgbert, tiny_project
from tests.tiny import tiny_owl, tiny_siglip

pytestmark = pytest.mark.slow
VIDEOS = 5


def contents(folder):
    return {path.name: file_digest(path) for path in folder.iterdir()}


def test_two_dask_workers_fill_the_same_stores_as_a_serial_run(tmp_path):
    from distributed import Client, LocalCluster

    from stvgbert.stages import features, frames, index, proposals

    def loads():
        from stvgbert.pipeline.fan_out import _started

        return _started.cache_info().misses

    settings = {
        "demo.videos": VIDEOS,
        "systems": ["stvgbert", "tube-matcher", "zero-shot"],
        "zero-shot.detector": tiny_owl(tmp_path / "owl"),
        "zero-shot.encoder": tiny_siglip(tmp_path / "siglip"),
        "zero-shot.fps": 1,
    }
    root = tiny_project(tmp_path, settings)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        set_params(root / "params.yaml", {"compute.dask": cluster.scheduler_address})
        done = stvgbert(root, "flow", "features")
        loaded = client.run(loads).values()
    assert len(loaded) == 2 and all(1 <= count <= 4 for count in loaded), "once for each store"
    assert done.stdout.count(f"of {VIDEOS} videos") == 4
    assert done.stderr.count(f"0 videos processed, {VIDEOS} up to date, 0 pruned") == 4
    assert (root / ".stvgbert" / "prefect" / "prefect.db").exists()

    project = Project.open(root)
    serial = replace(project, root=tmp_path / "serial")
    shutil.copytree(project.data, serial.data)
    shutil.copytree(project.checked, serial.checked)
    for stage in (frames, features, proposals, index):
        job = stage.job(serial)
        replace(job, threaded=False).run()
        assert len(contents(job.store.folder)) == VIDEOS
        assert contents(stage.job(project).store.folder) == contents(job.store.folder)

"""The server in a process of its own, with videos arriving."""

import json
import shutil
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest

from stvgbert.datasets.records import ANNOTATIONS, read_records
from tests.manual import ROOT, commands_in_blocks
from tests.registry.footage import use_stand_ins_in_new_processes
from tests.web.driving import eventually, ok, server
from tests.zero_shot.stand_ins import RED, film, person

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _stand_ins(tmp_path, monkeypatch):
    use_stand_ins_in_new_processes(tmp_path, monkeypatch)


def test_the_manuals_examples_work(folder):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    for copy in (folder / "hall.mp4", folder.parent / "clip.mp4"):
        shutil.copy(folder / "red.mp4", copy)
    start, *calls = commands_in_blocks(ROOT / "docs/serve.md")
    with server(folder.parent, *start[2:]) as (_, url):
        eventually(lambda: httpx.get(f"{url}api/health").json()["index"]["ready"])
        for call in calls:
            words = [word.replace("http://127.0.0.1:8765/", url) for word in call]
            assert json.loads(subprocess.check_output(words))
    assert read_records(folder / ANNOTATIONS)[0].absent


def test_search_answers_while_a_worker_indexes_and_survives_its_crash(folder, tmp_path):
    def index():
        return ok(client.get("health"))["index"]

    def found():
        return {hit["video"] for hit in ok(client.get("search?sentence=the person in red"))}

    def arrive(name, left):
        film(tmp_path / name, 16, lambda frame: [(RED, person(left + frame))]).rename(folder / name)

    def worker():
        for child in psutil.Process(process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if "--multiprocessing-fork" in child.cmdline():
                    return child
        return None

    with (
        server(folder) as (process, url),
        httpx.Client(base_url=f"{url}api", timeout=None) as client,
    ):
        eventually(lambda: index()["state"] == "current")
        arrive("fatal.mp4", 30)
        (stopped := eventually(worker)).suspend()
        try:
            assert found() == {"red.mp4"} and index()["waiting"] == 1
        finally:
            stopped.kill()
        assert "ended the process" in eventually(lambda: index()["reasons"])[0]

        arrive("new.mp4", 60)
        eventually(lambda: index()["ready"] == 4)
        assert found() == {"red.mp4", "new.mp4"}
        eventually(lambda: not worker())

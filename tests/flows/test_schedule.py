import json
import os
import signal
import socket
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.demo.generate import generate
from stvgbert.datasets.demo.settings import DemoSettings
from stvgbert.datasets.records import write_records
from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.project.journal import recent_runs
from stvgbert.project.params_file import set_params
from stvgbert.proposals.settings import BACKGROUND, HISTOGRAM
from stvgbert.registry.index import Registry, model_in_service
from tests.projects import PROGRAM, stvgbert, tiny_project

pytestmark = pytest.mark.slow
PATIENCE = 600


class Schedule:
    def __init__(self, root):
        self.root, self.log = root, root.parent / "schedule.log"
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [*PROGRAM, "schedule"], cwd=root, stdout=log, stderr=log, start_new_session=True
            )

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.3)
        return found

    def printed(self, label):
        lines = self.log.read_text().splitlines()
        return next((line.removeprefix(label) for line in lines if line.startswith(label)), None)

    def next_ending(self, sign):
        """The next run to end with something new, or with `sign`, which its outcome must hold."""
        before = recent_runs(self.root, 99)
        run = self.until(
            lambda: [
                run
                for run in recent_runs(self.root, 1)
                if run not in before and run.state != "running"
                if sign in run.outcome or "Nothing" not in run.outcome
            ]
        )[0]
        assert sign in run.outcome, self.log.read_text()
        return run


@contextmanager
def scheduled(root):
    schedule = Schedule(root)
    try:
        yield schedule
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*schedule.process.children(recursive=True), schedule.process):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def assert_all_end(processes):
    _, alive = psutil.wait_procs(processes, timeout=3)
    assert [one.cmdline() for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []


def test_a_schedule_promotes_refuses_survives_bad_data_and_stops(tmp_path, cli, monkeypatch):
    settings = {
        "data.root": "data",
        "retrain.cron": "* * * * * */10",
        "retrain.system": "tube-matcher",
        "proposals.detector": BACKGROUND,
        "proposals.reid": HISTOGRAM,
        "proposals.picture_side": 160,
    }
    root = tiny_project(tmp_path, settings)
    monkeypatch.chdir(root)
    records = generate(root / "data", DemoSettings(videos=5))
    splits = dict(zip(by_video(records), ["train", "val", "test", "test", "test"], strict=True))
    annotations = root / "data" / "annotations.jsonl"
    write_records(annotations, [record.replace(split=splits[record.video]) for record in records])
    with scheduled(root) as schedule:
        schedule.next_ending("Promoted v1")
        first = model_in_service(root)
        address = schedule.printed("Prefect UI: ")
        assert address.startswith("http://127.0.0.1:") and schedule.printed("Next run: ")
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as server:
            assert "<html" in server.get("/", follow_redirects=True).text
            (artifact,) = server.post("/api/artifacts/filter").json()
            assert artifact["data"].startswith("Promoted v1")
        assert "Another schedule is under way" in stvgbert(root, "schedule", code=1).stderr
        schedule.next_ending("Nothing is new")

        # Barely trained, the matcher at least answers with a person's track; STVGBert does not.
        set_params(root / "params.yaml", {"retrain.system": "stvgbert"})
        schedule.next_ending("Refused")
        scores = Registry.read(root).decisions[-1].scores
        assert scores["new"]["m_viou"] < scores["v1"]["m_viou"]
        assert model_in_service(root) == first

        assert cli("models", "promote", "stvgbert", "--force").out.startswith("v2")
        assert cli("models", "rollback").out.startswith("v1")
        assert model_in_service(root) == first

        with annotations.open("a") as file:
            file.write('{"id": "lost", "video": "lost.mp4", "sentence": "A man."}\n' * 5)
        assert schedule.next_ending("are unusable").state == "failed"
        assert model_in_service(root) == first

        schedule.until(lambda: any(stage.state == "running" for stage in stage_states(root)))
        family = schedule.process.children(recursive=True)
        schedule.process.terminate()
        assert schedule.process.wait(PATIENCE) == 0
        assert_all_end(family)
    assert "Traceback" not in schedule.log.read_text()
    status = json.loads(cli("status", "--json").out)
    assert status["flow_runs"][0]["state"] == "interrupted"
    assert status["in_service"]["name"] == "v1"


def test_ctrl_c_leaves_no_process(tmp_path):
    with scheduled(tiny_project(tmp_path, {"retrain.timezone": "Asia/Tokyo"})) as schedule:
        assert schedule.until(lambda: schedule.printed("Next run: ")).endswith("03:00:00 JST")
        family = schedule.process.children(recursive=True)
        os.killpg(schedule.process.pid, signal.SIGINT)
        assert schedule.process.wait(PATIENCE) == 0
        assert_all_end(family)
    assert "Traceback" not in schedule.log.read_text()


OWN_FLOW = """
from prefect import flow
from stvgbert.errors import StvgbertError
from stvgbert.pipeline.tasks import flow_run
from stvgbert.pipeline.tasks import step

FAULTS = ["Could not download a model.", "Bad data.", "Never reached."]

def fail():
    raise StvgbertError(FAULTS.pop(0))

@flow
def own():
    with flow_run("own"):
        step(fail)()
"""


SERVER_DIES = """
import psutil
from prefect import flow
from stvgbert.pipeline.tasks import flow_run
from stvgbert.pipeline.tasks import publish
from stvgbert.pipeline.tasks import run_stage

@flow
def own():
    with flow_run("own") as (project, _):
        run_stage(project, "demo")
        for server in psutil.Process().children():
            server.kill()
        publish("result", "Done.")
"""


def test_a_server_that_dies_during_a_flow_costs_no_finished_stage(tmp_path):
    root = tiny_project(tmp_path)
    (root / "flows" / "own.py").write_text(SERVER_DIES)
    done = stvgbert(root, "flow", "own", code=1)
    assert done.stderr.count("does not answer") == 1
    assert recent_runs(root, 1)[0].state == "failed"
    assert "Running stage" not in stvgbert(root, "run", "demo").stderr


def test_a_configured_server_is_used_and_its_end_is_one_clear_message(tmp_path, monkeypatch):
    root = tiny_project(tmp_path)
    monkeypatch.setenv("PREFECT_CLIENT_MAX_RETRIES", "0")
    with scheduled(root) as schedule:
        schedule.until(lambda: schedule.printed("Next run: "))
        url = f"{schedule.printed('Prefect UI: ')}/api"
        (server,) = schedule.process.children()

        monkeypatch.setenv("PREFECT_API_URL", url)
        (root / "flows" / "own.py").write_text(OWN_FLOW)
        done = stvgbert(root, "flow", "own", code=1)
        assert "Starting a local" not in done.stderr
        assert done.stderr.endswith("Error: Bad data.\n"), "only the first fault is retried"

        server.send_signal(signal.SIGKILL)
        assert schedule.process.wait(PATIENCE) == 1
    assert f"{url} does not answer" in schedule.printed("Error: ")
    assert "Traceback" not in schedule.log.read_text()

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/api"
        monkeypatch.setenv("PREFECT_API_URL", url)
        assert f"{url} does not answer" in stvgbert(root, "flow", "retrain", code=1).stderr

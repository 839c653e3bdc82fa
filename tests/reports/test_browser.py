import json
import os
import shutil
import subprocess

import pytest

from stvgbert.datasets.validation import Problem, Validation
from stvgbert.files import write_json
from stvgbert.pipeline.report import write_report
from tests.reports.projects import (
    HOSTILE,
    ablate_with,
    answers,
    evaluate_with,
    labels,
    make_project,
)

pytestmark = pytest.mark.slow

FLAGS = [
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--remote-debugging-pipe",
]
FACTS = """({
    pictures: [...document.images].map(image => image.naturalWidth),
    sentences: [...document.querySelectorAll("q")].map(quote => quote.textContent),
    sections: [...document.querySelectorAll("section")].map(section => section.id),
    problem: document.querySelector(".prose td").textContent,
    scripts: document.scripts.length,
    overflows: document.documentElement.scrollWidth > innerWidth,
})"""


class Browser:
    """Speaks the DevTools protocol over a pipe, and keeps every event."""

    def __init__(self, process):
        self.process, self.events, self.session = process, [], {}

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.read()):
            self.events.append(message)
        return message["result"]

    def read(self):
        text = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "the browser ended"
            text += byte
        return json.loads(text)

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, url):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Log", "Network", "Page", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=url)
        self.evaluate(
            "new Promise(done => document.readyState == 'complete' ? done(1)"
            " : onload = () => done(1))"
        )

    def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        return self.call("Runtime.evaluate", expression=expression, **options)["result"]["value"]


@pytest.fixture
def browser(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    flags = [*FLAGS, f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # It refuses to start as root otherwise.
    # Chromium reads descriptor 3 and writes to 4, and ends when they close.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", chromium, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Browser(process)
        process.terminate()


def test_the_page_works_offline_and_shows_text_as_text(tmp_path, browser):
    records = labels(sentence=HOSTILE)
    project = make_project(tmp_path / "project", records)
    evaluate_with(project, "stvgbert", answers(records, {"r0": (0, 3), "r2": (6, 16)}))
    ablate_with(project, "stvgbert", 0, answers(records))
    problem = Problem("id_is_unique", HOSTILE, HOSTILE, HOSTILE, "Mend it.", True)
    write_json(
        project.checked / "checks.json", Validation(project.dataset(), [problem], 0, []).to_json()
    )
    url = write_report(project).as_uri()

    browser.open(url)
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        width=380,
        height=800,
        deviceScaleFactor=1,
        mobile=False,
    )
    facts = browser.evaluate(FACTS)

    assert facts["sections"] == ["results", "losses", "ablations", "training", "cases", "checks"]
    assert len(facts["pictures"]) > 4 and all(facts["pictures"])
    assert {*facts["sentences"], facts["problem"]} == {HOSTILE}
    assert not facts["scripts"] and not facts["overflows"]
    requested = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert [one for one in requested if not one.startswith("data:")] == [url]
    assert not browser.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")

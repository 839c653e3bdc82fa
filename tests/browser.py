"""Headless Chromium."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

FLAGS = [
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--remote-debugging-pipe",
]


class Browser:
    """Speaks the DevTools protocol over a pipe, and keeps every event."""

    def __init__(self, process):
        self.process, self.events, self.session = process, [], {}
        self.unread = b""

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.read()):
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def read(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "the browser ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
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


@contextmanager
def open_browser(profile):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    flags = [*FLAGS, f"--user-data-dir={profile}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # It refuses to start as root otherwise.
    # Chromium reads descriptor 3 and writes to 4, and ends when they close.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", chromium, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()

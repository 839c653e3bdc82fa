"""A server, in this process or in its own, and a person's hands and eyes on its page."""

import base64
import json
import subprocess
import time
from contextlib import contextmanager

from fastapi.testclient import TestClient

import stvgbert
from stvgbert.web.access import Access
from stvgbert.web.app import create_app
from stvgbert.web.service import Service
from tests.projects import PROGRAM
from tests.zero_shot.stand_ins import HEIGHT, WIDTH

PATIENCE_SECONDS = 900
"""A new machine may download the models and index real clips within one wait."""
SHIFT = 8


def eventually(look, what="it"):
    """The first true value of `look`. The deadline only keeps a failing test from hanging."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := look()):
        assert time.monotonic() < deadline, f"{what} never came true"
        time.sleep(0.05)
    return value


@contextmanager
def client_of(folder, token=None, **options):
    """The application in this process. Indexing beforehand spares it a second process."""
    stvgbert.Library(folder).update()
    app = create_app(Service(folder, **options), Access(token=token))
    with TestClient(app, "http://127.0.0.1") as client:
        eventually(lambda: app.state.context.service.has_scanned)
        yield client


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refusal(response, status):
    assert response.status_code == status, response.text
    return response.json()["detail"]


@contextmanager
def server(folder, *arguments, port=0, stderr=None, program=PROGRAM):
    """`stvgbert serve` in `folder`. Yields the process, and the address that it prints."""
    command = [*program, "serve", "--port", str(port), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": stderr}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            yield process, url
        finally:
            process.terminate()


class Page:
    """Sends real key and mouse events through a `Browser`."""

    def __init__(self, browser, size=(1200, 800)):
        self.browser = browser
        browser.open("about:blank")
        self.resize(*size)

    def visit(self, url):
        self.browser.call("Page.navigate", url="about:blank")
        self.browser.call("Page.navigate", url=url)
        self.until("document.querySelector('#hint')?.textContent")

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.call("Emulation.setDeviceMetricsOverride", **metrics)

    def value(self, expression):
        return self.browser.evaluate(f"({expression}) ?? null")

    def until(self, expression):
        return eventually(lambda: self.value(expression), expression)

    def of(self, selector, member):
        return self.value(f"document.querySelector({json.dumps(selector)})?.{member}")

    def text(self, selector):
        """What can be seen of it."""
        return self.of(selector, "innerText") if self.of(selector, "checkVisibility()") else ""

    def shows(self, selector, words):
        eventually(lambda: words in self.text(selector), f"{words!r} in {selector}")
        return self.text(selector)

    def press(self, *keys, modifiers=0):
        for key in keys:
            typed = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            code = {"Enter": 13, "Escape": 27, "Tab": 9}.get(key, 0)
            event = {"key": key, "modifiers": modifiers, "windowsVirtualKeyCode": code}
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", text=typed, **event)
            self.browser.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def settle(self):
        self.until("viewer.ariaBusy != 'true'")

    def enter(self, selector, text):
        self.of(selector, "select()")
        self.of(selector, "focus()")
        self.browser.call("Input.insertText", text=text)
        self.press("Enter")

    def point(self, selector, across=0.5, down=0.5):
        self.of(selector, "scrollIntoView({block: 'nearest'})")
        box = self.of(selector, "getBoundingClientRect().toJSON()")
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def drag(self, start, end):
        steps = [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]
        for kind, (x, y) in steps:
            button = {"button": "left", "buttons": int(kind != "mouseReleased"), "clickCount": 1}
            self.browser.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **button)

    def click(self, selector, *shares):
        point = self.point(selector, *shares)
        self.drag(point, point)

    def on_video(self, x, y):
        """The place on the screen of a pixel of the stand-in videos."""
        return self.point("#boxes", x / WIDTH, y / HEIGHT)

    def hold_still(self):
        """A hit then opens on its middle frame and does not play, which spares the processor."""
        feature = {"name": "prefers-reduced-motion", "value": "reduce"}
        self.browser.call("Emulation.setEmulatedMedia", features=[feature])

    def open_hit(self, video):
        self.click(f"button[title={json.dumps(video)}]")
        self.shows("#viewer-facts", video)
        self.settle()

    def close_hit(self):
        """The page hears of it a frame later, and only then moves the focus and the cards."""
        self.value("window.isClosed = false, viewer.onclose = () => isClosed = true, null")
        self.press("Escape")
        self.until("isClosed")

    def faults(self):
        return self.browser.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled")

    def screenshot(self):
        """As PNG."""
        return base64.b64decode(self.browser.call("Page.captureScreenshot")["data"])

"""The page that `search --html` writes."""

import numpy as np
import pytest

from stvgbert.search.page import clock, thumbnail
from stvgbert.video.render import PREDICTIONS

MARKUP = "<img src=x onerror=alert(1)>"
FACTS = """({
    pictures: [...document.images].map(image => image.naturalWidth),
    sentences: [...document.querySelectorAll("q")].map(quote => quote.textContent),
    hits: [...document.querySelectorAll("h3")].map(title => title.textContent),
    notices: document.querySelectorAll(".notice").length,
    overflows: document.documentElement.scrollWidth > innerWidth,
})"""


@pytest.mark.parametrize(("seconds", "shown"), [(7.5, "0:07.5"), (3599.96, "1:00:00.0")])
def test_times_read_as_in_a_player(seconds, shown):
    assert clock(seconds) == shown


def test_a_later_search_replaces_the_page(footage, cli):
    for sentence, video in (("a man in red", "red.mp4"), ("a green ball", "ball.mp4")):
        assert cli("search", footage, sentence, "--top", 1, "--html", "hits.html").code == 0
        page = footage.with_name("hits.html").read_text()
        assert f"1. {video}" in page and page.count("data:image/jpeg") == 4


@pytest.mark.slow
def test_the_page_works_offline_and_shows_text_as_text(footage, cli, browser):
    (footage / "red.mp4").rename(footage / f"{MARKUP}.mp4")
    sentences, page = [f"a man in red, {MARKUP}", "a dog"], footage.with_name("hits.html")
    cli("search", footage, *sentences, "--top", 1, "--html", page)
    browser.open(page.as_uri())
    size = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.call("Emulation.setDeviceMetricsOverride", **size)
    assert browser.evaluate(FACTS) == {
        "pictures": 4 * [256],
        "sentences": sentences,
        "hits": [f"1. {MARKUP}.mp4"],
        "notices": 1,
        "overflows": False,
    }
    requested = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert [one for one in requested if not one.startswith("data:")] == [page.as_uri()]
    assert not browser.seen("Log.entryAdded", "Runtime.exceptionThrown")


@pytest.mark.parametrize("corner", [(0, 0), (900, 500), (1896, 1056)])
def test_a_small_object_is_marked_widely_and_shown_close_up(corner):
    picture, (x, y) = np.zeros((1080, 1920, 3), np.uint8), corner
    picture[y : y + 24, x : x + 24] = 255
    box = np.array([[x, y], [x + 24, y + 24]]) / (1920, 1080)
    whole, close = (thumbnail(picture, box, (270, 480), zoom) for zoom in (1, 6))
    assert np.ptp(np.nonzero((whole == PREDICTIONS[0]).all(2))[1]) > 18
    assert (close == 255).all(2).sum() > 30 * 30

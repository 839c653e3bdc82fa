"""The page under stray clicks, quick keys, second thoughts and videos that move."""

from contextlib import ExitStack

import pytest

import stvgbert
from stvgbert.datasets.records import ANNOTATIONS, read_records
from tests.registry.footage import labelled_clip, use_stand_ins_in_new_processes
from tests.web.driving import Page, server
from tests.zero_shot.stand_ins import BLUE, RED, film, person

pytestmark = pytest.mark.slow

SENTENCE = "the person in red"
HOLD_REQUESTS = """(() => {
    const plain = fetch, held = new Promise(release => Object.assign(window, {release}));
    window.fetch = (...request) => held.then(() => plain(...request));
})()"""


@pytest.fixture
def searched(folder, browser, tmp_path, monkeypatch):
    """Serves the folder as it is by then, and gives the page with its hits."""
    use_stand_ins_in_new_processes(tmp_path, monkeypatch)
    page = Page(browser, size=(380, 700))

    with ExitStack() as running:

        def start():
            stvgbert.Library(folder).update()
            _, url = running.enter_context(server(folder))
            page.hold_still()
            page.visit(url)
            page.enter("#sentence", SENTENCE)
            page.shows("#summary-text", "hit")
            return page

        yield start
        assert not page.faults()


def labels_after(page, folder, *keys):
    page.press(*keys)
    page.settle()
    return read_records(folder / ANNOTATIONS) if (folder / ANNOTATIONS).exists() else []


def test_closing_a_hit_leaves_the_list_where_it_was(folder, searched):
    videos = [labelled_clip(folder, number).video for number in range(12)]
    page = searched()
    for video in videos:
        page.open_hit(video)
        scrolled = page.value("scrollY")
        page.close_hit()
        assert page.value("scrollY") == scrolled
        assert page.value("document.activeElement.title") == video


def test_a_track_that_fills_the_picture_is_picked_only_by_its_number(folder, searched):
    wide = [50, 10, 250, 134]
    film(folder / "wide.mp4", 16, lambda frame: [(RED, person(10 + frame)), (BLUE, wide)])
    page = searched()
    page.open_hit("wide.mp4")
    page.click(".other")
    assert labels_after(page, folder) == []
    page.click(".other kbd")
    [label] = labels_after(page, folder)
    assert label.boxes[0] == pytest.approx(wide, abs=3)


def test_picking_a_track_takes_back_its_rejection(folder, searched):
    video = labelled_clip(folder, 0).video
    page = searched()
    page.click("#more")
    page.shows("#summary-text", "near miss")
    page.value(f"[...document.querySelectorAll('[title=\"{video}\"]')].at(-1).click()")
    page.settle()
    [rejected] = labels_after(page, folder, "n")
    page.close_hit()
    page.open_hit(video)
    [label] = labels_after(page, folder, "t")
    assert label.is_label and label.boxes[0] == pytest.approx(rejected.boxes[0], abs=3)
    assert labels_after(page, folder, "u") == []
    assert labels_after(page, folder, "u") == [rejected]


def test_a_hit_that_was_closed_while_loading_stays_closed(searched):
    page = searched()
    page.value(HOLD_REQUESTS)
    for _ in range(2):
        page.click(".card")
        assert page.value("viewer.open")
        page.close_hit()
    page.value("release()")
    page.settle()
    assert not page.value("viewer.open")


def test_going_back_closes_the_hit_and_undo_outlives_another_search(folder, searched):
    page = searched()
    page.open_hit("red.mp4")
    assert len(labels_after(page, folder, "y")) == 1
    page.close_hit()
    page.enter("#sentence", "a green ball")
    page.shows("#hits", "ball.mp4")
    page.open_hit("ball.mp4")
    page.value("history.back()")
    page.shows("#summary-text", "1 reviewed")
    assert not page.value("viewer.open")
    page.open_hit("red.mp4")
    assert labels_after(page, folder, "u") == []
    assert page.text("#viewer-place") == "1 of 1"


def test_a_renamed_video_is_offered_anew_and_its_labels_are_named(folder, searched):
    page = searched()
    page.open_hit("red.mp4")
    labels_after(page, folder, "y")
    page.close_hit()
    (folder / "red.mp4").rename(folder / "crimson.mp4")
    page.shows("#notices", "not in the folder: red.mp4")
    page.shows("#refresh", "search again")
    page.of("#refresh", "click()")
    page.shows("#hits", "crimson.mp4")

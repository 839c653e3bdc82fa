"""The page in Chromium, before a server in a process of its own."""

import json

import numpy as np
import pytest

import stvgbert
from stvgbert.datasets.records import ANNOTATIONS, read_records
from stvgbert.project.params_file import set_params
from stvgbert.project.scaffold import init
from tests.factories import make_video
from tests.registry.footage import labelled_clip, stand_in_params, use_stand_ins_in_new_processes
from tests.web.awkward import AWKWARD
from tests.web.driving import SHIFT, Page, server
from tests.zero_shot.stand_ins import BLUE, HEIGHT, RED, WIDTH, film, person

pytestmark = pytest.mark.slow

SENTENCE = "the person in red"
MARKUP = "<img src=x onerror=console.log(1)> & #1"
# For each frame that is drawn inside the span: the left sides of the red block and of the box.
WATCH_PLAYING = """new Promise(done => {
    const canvas = document.querySelector("canvas"), seen = [];
    const observer = new MutationObserver(() => {
        const box = document.querySelector(".own:not(.outside)");
        const row = canvas.getContext("2d").getImageData(0, 30, canvas.width, 1).data;
        const block = row.findIndex((value, at) => at % 4 == 0 && value > 150) / 4;
        if (box) seen.push([block, parseFloat(box.style.left) * canvas.width / 100]);
        if (new Set(seen.map(pair => pair[0])).size == 8) done(seen, observer.disconnect());
    });
    observer.observe(document.querySelector("#boxes"), {childList: true});
})"""


@pytest.fixture(autouse=True)
def _stand_ins(tmp_path, monkeypatch):
    use_stand_ins_in_new_processes(tmp_path, monkeypatch)


def test_from_no_labels_through_ten_corrections_to_a_new_version(tmp_path, browser):
    root = tmp_path / "project"
    init(root)  # The videos come afterwards, as in the README.
    *corrected, unseen = [labelled_clip(root / "data", number) for number in range(11)]
    set_params(root / "params.yaml", stand_in_params(tmp_path / "models"))

    def correct(label):
        page.open_hit(label.video)
        box = label.boxes[int(page.of("#timeline", "ariaValueNow"))]
        page.drag(page.on_video(*box[:2]), page.on_video(*box[2:]))
        page.shows("#message", "Saved as right")
        page.close_hit()

    def start(url, hits):
        page.visit(url)
        page.until("document.querySelector('#indexing').hidden && model.textContent")
        page.enter("#sentence", SENTENCE)
        page.shows("#summary-text", hits)

    page = Page(browser)
    page.hold_still()
    with server(root) as (process, url):
        start(url, "11 hits")
        page.shows("#label-count", "No labels yet")
        for label in corrected[:5]:
            correct(label)
        process.kill()
        page.shows("#notices", "does not answer")

    with server(root) as (_, url):
        start(url, "11 hits, 5 reviewed")
        for label in corrected[5:]:
            correct(label)
        page.press("r")
        page.until("viewer.open && order.value == 'doubt'")
        page.settle()
        page.close_hit()
        page.click("#retrain")
        page.shows("#notices", "Retraining")
        page.until("retrain.textContent == 'Retrain' && notices.innerText")
        assert page.text("#notices").startswith("Promoted v1")
        page.shows("#model", "few-shot:v1")
        page.until("document.querySelector('#hits').dataset.model.startsWith('few-shot:v1')")
        assert page.of("#order", "value") == "score"
        page.open_hit(unseen.video)
        assert "few-shot:v1" in page.text("#viewer-facts")
        width = float(page.of(".own", "style.width").strip("%")) * WIDTH / 100
        assert width == pytest.approx(unseen.boxes[0, 2] - unseen.boxes[0, 0], abs=4)

    with server(root) as (_, url):
        start(url, "10 reviewed")
        page.shows("#label-count", "10 labels in 10 videos")
        assert "few-shot:v1" in page.text("#model")
    for stored, label in zip(read_records(root / "data" / ANNOTATIONS), corrected, strict=True):
        assert (stored.video, stored.reviewed) == (label.video, True)
        assert stored.boxes == pytest.approx(label.boxes, abs=3)
    assert not page.faults()


def test_each_key_writes_its_label_and_text_stays_text(folder, browser):
    def blocks(frame):
        return [(RED, person(20 + 8 * frame)), (BLUE, person(200, 80))]

    def after(*keys):
        """The only label, if there is one."""
        page.press(*keys)
        page.settle()
        [label] = read_records(folder / ANNOTATIONS) or [None]
        return label

    name, sentence = f"{MARKUP}.mp4", f"{SENTENCE} {MARKUP}"
    film(folder / name, 16, blocks)
    stvgbert.Library(folder).update()
    page = Page(browser, size=(380, 700))
    page.hold_still()
    with server(folder) as (_, url):
        page.visit(url)
        page.enter("#sentence", "a giraffe")
        page.shows("#state", "Nothing matches “a giraffe”")
        page.click("#more")
        page.shows("#summary-text", "near miss")

        page.enter("#sentence", sentence)
        page.until("document.querySelector('#state').hidden && !hits.innerText.includes('miss')")
        assert name in page.text("#hits")
        page.until("[...document.images].every(image => image.naturalWidth)")
        assert not page.value("document.documentElement.scrollWidth > innerWidth")
        page.open_hit(name)
        assert page.text("#viewer-sentence") == sentence
        frame = int(page.of("#timeline", "ariaValueNow"))

        timed = after("ArrowLeft", "ArrowLeft", "s", *4 * ["ArrowRight"], "e")
        assert timed.span == (frame - 2, frame + 3)
        assert timed.boxes[0] == pytest.approx(person(20 + 8 * timed.start_frame), abs=3)
        other = after("t")
        assert other.span == timed.span and other.boxes[0] == pytest.approx(person(200, 80), abs=3)
        assert after("u") == timed == after("b", "ArrowUp", "Escape")
        page.press("b")
        page.press(*3 * ["ArrowRight"], modifiers=SHIFT)
        widening = after("Enter").boxes - timed.boxes
        assert np.sign(widening.round(1)).tolist() == [[0, 0, 1, 0]] * 5
        middle = timed.boxes[-1].reshape(2, 2).mean(0)
        after("u")
        page.drag(page.on_video(*middle), page.on_video(middle[0], middle[1] + 30))
        assert after().boxes == pytest.approx(np.add(timed.boxes, [0, 30, 0, 30]), abs=2)
        page.click(".other")
        assert after() == other and after("Delete") is None

        right = after("y")
        assert (right.video, right.sentence, right.is_label) == (name, sentence, True)
        assert after("u") is None and after("n").rejected
        assert after("u") is None and after("a").absent

        # The blue person is a near miss. Once the hit is corrected to it, one card shows both.
        after("u")
        page.close_hit()
        page.click("#more")
        page.until(f"document.querySelectorAll('[title={json.dumps(name)}]').length == 2")
        page.open_hit(name)
        after("t")
        page.close_hit()
        page.until(f"document.querySelectorAll('[title={json.dumps(name)}]').length == 1")

    requested = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert all(one.startswith((url, "data:", "about:")) for one in requested)
    assert not page.faults()


def test_the_box_is_on_the_right_frame_while_awkward_videos_play(folder, browser, monkeypatch):
    def picture(number, size, shade):
        drawn = np.full((*size, 3), 60, np.uint8)
        drawn[10:54, 10 + 5 * number : 26 + 5 * number] = RED
        return drawn

    monkeypatch.setattr("tests.factories.numbered_picture", picture)
    for name, options in AWKWARD.items():
        make_video(folder / name, frames=40, size=(HEIGHT, WIDTH), **options)
    stvgbert.Library(folder).update()
    page = Page(browser, size=(700, 600))
    with server(folder) as (_, url):
        page.visit(url)
        page.enter("#sentence", SENTENCE)
        page.shows("#summary-text", "hits")
        for name in AWKWARD:
            page.open_hit(name)
            blocks, boxes = np.transpose(page.value(WATCH_PLAYING))
            assert np.median(abs(boxes - blocks)) < 2.5, name  # The next frame's is 5 away.
            page.close_hit()
    assert not page.faults()

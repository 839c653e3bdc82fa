import numpy as np

from stvgbert.datasets.demo.figure import ACTIONS, Figure, pose_of
from stvgbert.datasets.demo.generate import generate
from stvgbert.datasets.demo.settings import DemoSettings
from stvgbert.datasets.demo.story import invent_story
from stvgbert.files import file_digest

STORIES = [invent_story(np.random.default_rng(seed)) for seed in range(200)]


def test_the_seed_fixes_every_byte(tmp_path):
    def digests(name, seed):
        generate(tmp_path / name, DemoSettings(videos=3, seed=seed))
        return [file_digest(path) for path in sorted((tmp_path / name).rglob("*.*"))]

    assert digests("a", 0) == digests("b", 0) != digests("c", 1)


def test_stories_vary_and_outlast_a_clip():
    assert {len(story.people) for story in STORIES} == {2, 3, 4}
    assert {len(story.scenes) for story in STORIES} == {1, 2}
    assert len({story.fps for story in STORIES}) == 5
    assert min(story.scenes[-1][1] / story.fps for story in STORIES) > 20 / 5


def test_only_the_sentence_tells_who_and_when():
    for story in STORIES:
        colours = [colour for person in story.people for colour in (person.top, person.bottom)]
        assert len(set(colours)) == len(colours)
        assert all(person.acts for person in story.people)
    starts = [a.span[0] / s.scenes[-1][1] for s in STORIES for p in s.people for a in p.acts]
    assert np.histogram(starts, 4, (0, 0.7))[0].min() > len(starts) / 8


def test_the_box_fits_the_drawn_figure():
    for action in [None, *ACTIONS]:
        canvas = np.zeros((192, 320, 3), np.uint8)
        feet, pose = np.array([[100, 150], [160, 170]]), pose_of(action, np.array([0, 0.3]))
        figure = Figure(STORIES[0].people[0].look, feet, pose)
        figure.draw(canvas, 1)
        box = figure.boxes[1]
        ys, xs = np.nonzero(canvas.any(axis=2))
        np.testing.assert_allclose(box, [xs.min(), ys.min(), xs.max(), ys.max()], atol=2.5)

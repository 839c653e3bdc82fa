"""A tiny matcher, trained through the pipeline's stages on videos of two coloured blocks."""

import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch

import stvgbert
from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest, read_json
from stvgbert.nn.hub import model_revision
from stvgbert.project.params import Params
from stvgbert.project.project import Project
from stvgbert.proposals.proposer import Proposer
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.stages import proposals
from stvgbert.stages.trainers import tube_matcher as train_matcher
from stvgbert.systems.tube_matcher.bundle import bundle_models, with_bundled_models
from stvgbert.systems.tube_matcher.labels import BOUNDARIES
from stvgbert.systems.tube_matcher.sentences import named_colours
from stvgbert.systems.tube_matcher.tubes import COLOUR
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.loop import Trainer, train
from stvgbert.tube import box_iou
from stvgbert.video.encode import write_video
from tests.factories import make_record
from tests.matcher_factories import TINY_PROPOSALS, figures
from tests.tiny import tiny_bert

FRAMES = 30


def box(side, frame, squat):
    x = 8 + 96 * side + 2 * (frame % FRAMES)
    return [x, 54 if squat[0] <= frame < squat[1] else 30, x + 20, 100]


def film(path, colours, squat, frames=FRAMES):
    """Two people walk, and both squat during a span."""
    path.parent.mkdir(parents=True, exist_ok=True)
    people = ([(box(s, n, squat), c) for s, c in enumerate(colours)] for n in range(frames))
    write_video(path, map(figures, people), 10)
    return path


def sentence(colour):
    return f"The man in the {colour} shirt bows."


def with_matcher(project, **changes):
    settings = project.params.tube_matcher.model_dump()
    for name, value in changes.items():
        settings[name] = settings[name] | value if isinstance(value, dict) else value
    values = project.params.model_dump(by_alias=True) | {"tube-matcher": settings}
    return Project(project.root, Params.parse(values, "test"))


def task_of(project):
    dataset = project.dataset()
    return train_matcher.recipe(project, dataset).build(dataset.split("train"))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("matcher")
    matcher = {
        "model": {"text_model": tiny_bert(root / "bert"), "width": 32, "cross_layers": 1},
        "train": {"epochs": 40, "validate_every": 40, "batch_size": 6, "learning_rate": 5e-3},
    }
    values = {
        "data": {"root": "data"},
        "proposals": TINY_PROPOSALS.model_dump(),
        "tube-matcher": matcher,
    }
    project = Project(root, Params.parse(values, "test"))
    records, videos = [], {}
    for number, colours in enumerate([*permutations(["red", "blue", "yellow"], 2), ("red",)]):
        name, squat = f"{number}.mp4", (3 * number, 3 * number + 10)
        path = film(project.data / name, colours, squat)
        videos[name] = VideoFacts(file_digest(path), FRAMES, 192, 112, 10)
        records += [
            make_record(
                f"{number}-{colour}",
                squat,
                video=name,
                sentence=sentence(colour),
                boxes=[box(side, frame, squat) for frame in range(*squat)],
                split="val" if number == 6 else "train",
            )
            for side, colour in enumerate(colours)
        ]
    for folder in (project.checked, project.dataset_folder):
        Dataset(project.data, records, videos).save(folder)
    threads = torch.get_num_threads()
    proposals.run(project)
    train_matcher.run(project, "tube-matcher")
    torch.set_num_threads(threads)
    return project


@pytest.fixture
def grounder(project):
    return stvgbert.load(project.model("tube-matcher"))


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return film(tmp_path_factory.mktemp("unseen") / "a.mp4", ["blue", "red"], (14, 24))


def test_the_stage_reports_recall_and_repeats_nothing(project):
    metrics = read_json(project.metrics("proposals"))
    assert metrics["train"]["recall"] == 100
    assert metrics["test"] == {"n": 0}
    assert proposals.job(project).pending() == []


@pytest.mark.parametrize("attribute_filter", [True, False])
def test_the_colour_word_moves_the_tube(grounder, unseen, attribute_filter):
    grounder.ranker.network.set_inference(attribute_filter=attribute_filter)
    for side, colour in enumerate(["blue", "red"]):
        tube = grounder.ground(unseen, sentence(colour))
        assert box_iou(tube.boxes_at(18), np.array(box(side, 18, (14, 24)))) > 0.6


def test_trimming_is_a_setting(grounder, unseen):
    assert grounder.ground(unseen, sentence("red")).span == pytest.approx((14, 24), abs=3)
    grounder.ranker.network.set_inference(trim=False)
    assert grounder.ground(unseen, sentence("red")).span == (0, FRAMES)


def test_further_sentences_reuse_the_analysis_and_answer_alike(grounder, unseen, monkeypatch):
    alone = grounder.ground(unseen, sentence("red"))
    monkeypatch.delattr(Proposer, "write")
    _, together = grounder.ground_all(unseen, ["A woman kicks and kicks.", sentence("red")])
    assert (together.span, together.score) == (alone.span, alone.score)


@pytest.mark.parametrize("segment", [(3, 20), (5, 6), (27, 99)])
def test_answers_stay_in_their_segment(grounder, unseen, segment):
    tube = grounder.ground(unseen, sentence("red"), segment)
    assert not len(tube) or segment[0] <= tube.start_frame < tube.end_frame <= segment[1]
    assert len(tube) or segment == (5, 6)


def test_two_threads_each_get_their_own_videos_tube(grounder, unseen, tmp_path, monkeypatch):
    videos = [unseen, film(tmp_path / "mirrored.mp4", ["red", "blue"], (14, 24))]
    expected = [grounder.ground(video, sentence("red")) for video in videos]
    assert not np.array_equal(expected[0].boxes, expected[1].boxes)
    grounder.ground(shutil.copy(unseen, tmp_path), sentence("red"))
    # Each thread waits here, just after analysing its video, until the other has done so too.
    analysed, finalize = threading.Barrier(2, timeout=60), weakref.finalize

    class Waiting(finalize):
        def __init__(self, target, *arguments, **options):
            super().__init__(target, *arguments, **options)
            if type(target).__module__.startswith("stvgbert."):
                analysed.wait()

    monkeypatch.setattr(weakref, "finalize", Waiting)
    with ThreadPoolExecutor(2) as pool:
        tubes = list(pool.map(lambda video: grounder.ground(video, sentence("red")), videos))
    for tube, right in zip(tubes, expected, strict=True):
        np.testing.assert_array_equal(tube.boxes, right.boxes)


@pytest.mark.gpu
def test_the_same_seed_gives_the_same_matcher_on_a_gpu(project, tmp_path):
    settings, models = with_matcher(project, train={"epochs": 2}).params.tube_matcher.train, []
    for name in ("a", "b"):
        torch.manual_seed(0)
        checkpoint = Checkpoint(tmp_path / f"{name}.pt", "")
        train(
            task_of(project), settings, project.dataset().split("val"), tmp_path / name, checkpoint
        )
        models.append(file_digest(tmp_path / name / "model.safetensors"))
    assert models[0] == models[1]


def test_a_long_tube_is_read_in_windows(grounder, unseen):
    network = grounder.ranker.network
    model = network.config.model.model_copy(update={"max_boxes": 12})
    network.config = network.config.model_copy(update={"model": model})
    assert grounder.ground(unseen, sentence("red")).span == pytest.approx((14, 24), abs=4)


def test_nobody_in_view_gives_the_empty_tube(grounder, tmp_path):
    assert len(grounder.ground(film(tmp_path / "empty.mp4", [], (0, 0)), sentence("red"))) == 0


def test_an_examples_loss_ignores_the_rest_of_its_batch(project):
    task = task_of(project)
    examples = [task.examples.draw(index, np.random.default_rng(index)) for index in range(4)]
    alone = task.losses(task.network, task.examples.collate(examples[2:3]))
    together = task.losses(task.network, task.examples.collate(examples))
    for name, value in alone.items():
        assert together[name][2].item() == pytest.approx(value.item(), abs=1e-4)


@pytest.mark.parametrize("max_boxes", [3, 8, 100])
def test_augmented_windows_keep_the_action(project, max_boxes):
    pairs = task_of(with_matcher(project, model={"max_boxes": max_boxes})).examples
    rng = np.random.default_rng(0)
    for index in range(len(pairs)):
        example = pairs.draw(index, rng)
        assert [0 < len(one.steps) <= max_boxes for one in example.windows] == [True, True]
        assert (example.targets[:, BOUNDARIES] >= 0).all(1).sum() >= 2


def test_hidden_looks_keep_their_colours_only_for_a_sentence_that_names_one(project):
    pairs = task_of(with_matcher(project, train={"feature_dropout": 1})).examples
    named = pairs.draw(0, np.random.default_rng(0))
    plain = named._replace(sentence=replace(named.sentence, subject_colour=named_colours([])))
    batch = pairs.collate([named, plain])
    assert not batch["features"].any()
    assert batch["steps"][..., COLOUR].flatten(1).any(1).tolist() == [True, True, False, False]


@pytest.mark.parametrize("frozen", [True, False])
def test_the_language_encoder_can_be_frozen(project, frozen):
    network = task_of(with_matcher(project, freeze_language=frozen)).network
    assert {p.requires_grad for p in network.language.parameters()} == {not frozen}


def test_fine_tuning_starts_from_the_saved_weights(project, grounder):
    tuned = task_of(with_matcher(project, train={"init_from": str(project.model("tube-matcher"))}))
    saved = grounder.ranker.network.match[0].weight.cpu()
    assert torch.equal(tuned.network.match[0].weight, saved)


def test_fine_tuning_keeps_the_kind_of_tubes_that_the_model_knows(project):
    parent = {"init_from": str(project.model("tube-matcher"))}
    tuned = with_matcher(project, tubes="index", train=parent)
    assert task_of(tuned).network.config.proposals == project.params.proposals


@pytest.mark.slow
def test_the_paper_preset_takes_a_step_and_grounds_a_video(project, unseen, tmp_path):
    values = project.params.model_dump(by_alias=True) | {"tube-matcher": {"preset": "paper"}}
    paper = Project(project.root, Params.parse(values, "test"))
    task = task_of(paper)
    network = task.network
    assert [len(network.language.layers), len(network.vision), len(network.cross)] == [9, 5, 5]

    parts = ["embed_words.0", "vision.0.attention.query", "cross.4.across.query", "match.0"]
    before = {name: network.get_submodule(name).weight.detach().clone() for name in parts}
    assert before["match.0"].shape == (768, 768)
    trainer = Trainer(task, paper.params.tube_matcher.train, [], Checkpoint(tmp_path / "no.pt", ""))
    trainer.step(0, trainer.batches())
    assert [name for name in parts if before[name].equal(network.get_submodule(name).weight)] == []

    task.save(tmp_path)
    assert stvgbert.load(tmp_path).ground(unseen, sentence("red")).span == (0, FRAMES)


def test_training_without_any_positive_tube_is_refused(project):
    dataset = project.dataset()
    astray = [make_record(video="0.mp4", box=(170, 0, 190, 20))]
    with pytest.raises(StvgbertError, match="No proposal follows"):
        train_matcher.recipe(project, dataset).build(astray)


def test_a_saved_matcher_carries_its_detector(tmp_path):
    detector = tiny_bert(tmp_path / "detector")
    settings = TINY_PROPOSALS.model_copy(update={"detector": detector})
    bundle_models(tmp_path / "model", settings)
    shutil.rmtree(detector)
    (copy,) = with_bundled_models(tmp_path / "model", settings, {}).models()
    assert read_json(tmp_path / copy / "config.json")["model_type"] == "bert"


def test_a_saved_matcher_records_and_uses_its_pretrained_revisions(project, grounder, tmp_path):
    bert = project.params.tube_matcher.model.text_model
    assert grounder.ranker.network.config.revisions == {bert: model_revision(bert)}
    settings = ProposalSettings(detector="owner/detector")
    without_copies = with_bundled_models(tmp_path, settings, {"owner/detector": "abc"})
    assert without_copies.detector == "owner/detector@abc"

"""Tiny STVGBert settings, networks and tasks."""

import torch

from stvgbert.datasets.dataset import Dataset, VideoFacts, by_video
from stvgbert.datasets.demo.generate import generate
from stvgbert.datasets.demo.settings import DemoSettings
from stvgbert.files import file_digest
from stvgbert.nn.device import pick_device
from stvgbert.store import VideoStore
from stvgbert.systems.one_stage.features import write_features
from stvgbert.systems.one_stage.learning.clips import StoredVideos
from stvgbert.systems.one_stage.learning.starting import starting_backbone
from stvgbert.systems.one_stage.learning.task import StvgbertTask
from stvgbert.systems.one_stage.settings import StvgbertSettings
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.loop import train
from stvgbert.video.packed import PackedFrames, frame_store, pack_frames
from stvgbert.video.probe import probe
from stvgbert.video.settings import FrameSettings
from tests.tiny import tiny_bert, tiny_overrides

FRAMES = FrameSettings(size=(64, 96))


class Workshop:
    """Four demo videos with their frames and features, and tiny tasks that read them."""

    def __init__(self, folder):
        self.bert = tiny_bert(folder / "bert")
        records = generate(folder / "demo", DemoSettings(videos=4))
        self.frames = frame_store(folder / "frames", FRAMES)
        self.features = VideoStore(folder / "features", ".npy", 1, None)
        backbone = starting_backbone(self.settings()).for_inference(pick_device())
        videos = {}
        for name in by_video(records):
            video = probe(folder / "demo" / name)
            digest = file_digest(video.path)
            videos[name] = VideoFacts(
                digest, video.frame_count, video.width, video.height, video.fps
            )
            pack_frames(video.path, self.frames.path(digest), FRAMES)
            write_features(
                backbone, PackedFrames(self.frames.path(digest)), self.features.path(digest)
            )
        self.dataset = Dataset(folder / "demo", records, videos)

    def settings(self, end_to_end=False, model=None, **train):
        return StvgbertSettings.model_validate(
            {
                "encoder": {"weights": None, "end_to_end": end_to_end},
                "model": tiny_overrides(self.bert)["stvgbert.model"] | (model or {}),
                "train": {"epochs": 1, "batch_size": 4, "augmented_frames": 0} | train,
            }
        )

    def task(self, settings, records=None):
        features = None if settings.encoder.end_to_end else self.features
        videos = StoredVideos(self.dataset.videos, self.frames, features)
        torch.manual_seed(settings.train.seed)
        return StvgbertTask(settings, FRAMES, videos, records or self.dataset.split("train"))


def train_into(workshop, settings, out, identity=""):
    checkpoint = Checkpoint(out.with_suffix(".pt"), identity)
    train(workshop.task(settings), settings.train, workshop.dataset.split("val"), out, checkpoint)

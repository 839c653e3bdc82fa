import pytest

import stvgbert
from stvgbert.systems.one_stage.learning.clips import StoredVideos
from stvgbert.systems.one_stage.learning.task import StvgbertTask
from stvgbert.systems.one_stage.settings import StvgbertSettings
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.loop import Trainer
from stvgbert.video.packed import frame_store, pack_frames
from stvgbert.video.settings import FrameSettings


@pytest.mark.slow
def test_the_paper_preset_takes_a_step_and_grounds_a_video(workshop, tmp_path):
    dataset, frames = workshop.dataset, FrameSettings()
    record = dataset.records[0]
    store = frame_store(tmp_path / "frames", frames)
    pack_frames(
        dataset.root / record.video, store.path(dataset.videos[record.video].digest), frames
    )
    settings = StvgbertSettings.model_validate({"preset": "paper", "encoder": {"weights": None}})
    task = StvgbertTask(settings, frames, StoredVideos(dataset.videos, store), [record])
    network = task.network
    assert (len(network.backbone.blocks), network.backbone.channels) == (33, 2048)
    assert (len(network.fusion.text.layers), len(network.fusion.layers)) == (12, 6)

    parts = ["backbone.stem.0", "fusion.text.word", "fusion.layers.5.attention.query"]
    parts += ["spatial.size_output", "temporal.end.layers.0"]
    before = {name: network.get_submodule(name).weight.detach().clone() for name in parts}
    trainer = Trainer(task, settings.train, [], Checkpoint(tmp_path / "unused.pt", ""))
    trainer.step(0, trainer.batches())
    assert [name for name in parts if before[name].equal(network.get_submodule(name).weight)] == []

    task.save(tmp_path)
    tube = stvgbert.load(tmp_path).ground(dataset.root / record.video, record.sentence)
    assert 0 <= tube.start_frame < tube.end_frame <= dataset.videos[record.video].frame_count

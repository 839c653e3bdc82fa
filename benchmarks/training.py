"""A `paper` training step against plain fp32 with dense heads, and the wait for data."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import typer

from benchmarks.inputs import SENTENCES, footage
from benchmarks.measure import process, report_to_parent, seconds, show

if TYPE_CHECKING:
    from stvgbert.systems.one_stage.learning.task import StvgbertTask

app = typer.Typer()
SELF = (sys.executable, "-m", "benchmarks.training")
SECONDS, STEPS = 8, 2


@app.callback(invoke_without_command=True)
def compare(context: typer.Context, batch: int = 6, micro_batch: int = 1) -> None:
    if context.invoked_subcommand:
        return
    with TemporaryDirectory() as folder:
        footage(Path(folder, "clip.mp4"), SECONDS, 360)
        baseline, fast = (process(*SELF, n, folder, batch, micro_batch) for n in ("plain", "ours"))
    speed_up = round(baseline["inside"]["step"] / fast["inside"]["step"], 2)
    show({"plain": baseline, "ours": fast, "speed_up": speed_up})


def paper_task(folder: Path, batch: int, micro_batch: int) -> "StvgbertTask":
    import numpy as np

    from benchmarks.plain import paper_settings
    from stvgbert.datasets.dataset import VideoFacts
    from stvgbert.datasets.records import Record
    from stvgbert.systems.one_stage.learning.clips import StoredVideos
    from stvgbert.systems.one_stage.learning.task import StvgbertTask
    from stvgbert.video.packed import frame_store, pack_frames
    from stvgbert.video.settings import FrameSettings

    # The tube lies at the start, so that every clip has all 20 frames.
    boxes = np.tile([100.0, 100, 200, 300], (75, 1))
    record = Record(
        id="a", video="a", sentence=SENTENCES[0], start_frame=0, end_frame=75, boxes=boxes
    )
    frames = FrameSettings()
    store = frame_store(folder / "frames", frames)
    pack_frames(folder / "clip.mp4", store.path("a"), frames)
    videos = StoredVideos({"a": VideoFacts("a", 25 * SECONDS, 640, 360, 25)}, store)
    settings = paper_settings(folder / "resnet")
    train = settings.train.model_copy(update={"batch_size": batch, "micro_batch": micro_batch})
    return StvgbertTask(
        settings.model_copy(update={"train": train}), frames, videos, [record] * 999
    )


@app.command()
def ours(folder: Path, batch: int, micro_batch: int) -> None:
    from stvgbert.training.checkpoint import Checkpoint
    from stvgbert.training.loop import Trainer

    task = paper_task(folder, batch, micro_batch)
    trainer = Trainer(task, task.settings, [], Checkpoint(folder / "unused.pt", ""))
    batches = trainer.batches()
    trainer.step(0, batches)
    step = seconds(lambda: trainer.step(1, batches), STEPS)
    loading = seconds(lambda: [next(batches) for _ in range(trainer.plan.passes_per_step)], 5)
    report_to_parent(step=step, loading=loading, clips_per_second=round(batch / step, 2))


@app.command()
def plain(folder: Path, batch: int, micro_batch: int) -> None:
    import numpy as np
    import torch

    from benchmarks.plain import PlainResnet, dense_heads
    from stvgbert.nn.device import pick_device
    from stvgbert.systems.one_stage.learning.loss import equation_1
    from stvgbert.systems.one_stage.network import Outputs

    task, device = paper_task(folder, batch, micro_batch), pick_device()
    network = task.network
    network.add_module("backbone", PlainResnet(folder / "resnet"))
    optimiser = torch.optim.AdamW(network.to(device).train().parameters(), 1e-5)
    clips = [task.examples.draw(0, np.random.default_rng(n)) for n in range(micro_batch)]
    inputs = {name: value.to(device) for name, value in task.examples.collate(clips).items()}
    frame_mask, word_mask, box_frame_mask = (
        inputs["frame_mask"],
        inputs["word_mask"],
        inputs["box_frame_mask"].flatten(),
    )

    def step() -> None:
        assert network.spatial and network.temporal
        for _ in range(batch // micro_batch):
            features = network.backbone(inputs["clips"])
            text = network.fusion.encode_text(inputs["ids"], word_mask)
            visual, cls = network.fusion(
                network.fusion.embedding(features, frame_mask), frame_mask, text, word_mask
            )
            frames = visual.flatten(0, 1).unflatten(1, features.shape[1:3])
            logits, sizes = dense_heads(network.spatial, frames)
            x, y = inputs["cells"].T
            at_centres = sizes[box_frame_mask.nonzero()[:, 0], y, x]
            outputs = Outputs(
                network.temporal(visual.mean(2), frame_mask, cls, inputs["edges"]),
                logits[box_frame_mask],
                at_centres[:, None],
            )
            torch.stack(list(equation_1(outputs, inputs, task.settings).values())).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1).item()
        optimiser.step()
        optimiser.zero_grad()

    step()
    report_to_parent(step=seconds(step, STEPS))


if __name__ == "__main__":
    app()

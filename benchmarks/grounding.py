"""Grounding a 720p clip with the `paper` architecture, against plain fp32 with the same weights."""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.inputs import SENTENCES, footage, repeated
from benchmarks.measure import PROGRAM, process, report_to_parent, seconds, show

app = typer.Typer()
SELF = (sys.executable, "-m", "benchmarks.grounding")


@app.callback(invoke_without_command=True)
def compare(context: typer.Context, length: int = 20) -> None:
    if context.invoked_subcommand:
        return
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        repeated(footage(folder / "warm-up.mp4", 4), folder / "clip.mp4", length // 4)
        process(*SELF, "build", folder)
        baseline, fast = process(*SELF, "plain", folder), process(*SELF, "ours", folder)
        model = ("--model", folder / "model")
        command = process(*PROGRAM, "ground", folder / "clip.mp4", SENTENCES[0], *model)
    speed_up = round(baseline["inside"]["first"] / fast["inside"]["first"], 2)
    show({"plain": baseline, "ours": fast, "speed_up": speed_up, "command_line": command})


@app.command()
def build(folder: Path) -> None:
    from benchmarks.plain import paper_settings
    from stvgbert.systems.one_stage.learning.starting import starting_model
    from stvgbert.video.settings import FrameSettings

    network, tokenizer = starting_model(paper_settings(folder / "resnet"), FrameSettings())
    (folder / "model").mkdir()
    network.save(folder / "model")
    tokenizer.save(folder / "model")


@app.command()
def ours(folder: Path) -> None:
    import stvgbert

    grounder = stvgbert.load(folder / "model")
    grounder.ground(folder / "warm-up.mp4", SENTENCES[0])
    clip = Path(shutil.copy(folder / "clip.mp4", folder / "unseen.mp4"))
    began = time.process_time()
    first = seconds(lambda: grounder.ground(clip, SENTENCES[0]))
    busy = round(time.process_time() - began, 2)
    further = seconds(lambda: grounder.ground(clip, SENTENCES[1]))
    report_to_parent(first=first, first_processor_seconds=busy, further=further)


@app.command()
def plain(folder: Path) -> None:
    from benchmarks.plain import PlainResnet, ground
    from stvgbert.nn.device import pick_device
    from stvgbert.nn.tokens import SentenceTokenizer
    from stvgbert.systems.one_stage.network import Stvgbert

    network = Stvgbert.load(folder / "model")
    network.add_module("backbone", PlainResnet(folder / "resnet"))
    network.to(pick_device()).eval()
    tokenizer = SentenceTokenizer.load(folder / "model", network.config.model.max_tokens)
    ground(network, tokenizer, folder / "warm-up.mp4", SENTENCES[0])
    first = seconds(lambda: ground(network, tokenizer, folder / "clip.mp4", SENTENCES[0]))
    report_to_parent(first=first)


if __name__ == "__main__":
    app()

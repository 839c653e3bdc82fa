"""The zero-shot system against its detector used plainly: fp32, the best box per 5 fps frame."""

from functools import partial
from pathlib import Path

import torch
import typer
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from benchmarks.measure import seconds, show
from stvgbert.nn.device import pick_device
from stvgbert.nn.hub import model_folder
from stvgbert.systems.zero_shot.grounder import load
from stvgbert.video.decode import read_frames
from stvgbert.video.probe import Video, probe
from stvgbert.video.sampling import sample_frames

PLAIN_FPS = 5


class Plain:
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self.processor = OwlViTProcessor.from_pretrained(folder)
        self.model = OwlViTForObjectDetection.from_pretrained(folder).to(pick_device())

    @torch.inference_mode()
    def boxes(self, video: Video, sentence: str, limit: int | None = None) -> list[list[float]]:
        best = []
        for _, picture in read_frames(video, sample_frames(video.times, PLAIN_FPS)[:limit]):
            inputs = self.processor(
                text=[[sentence]], images=picture, truncation=True, return_tensors="pt"
            )
            outputs = self.model(**inputs.to(self.model.device))
            best.append(outputs.pred_boxes[0, outputs.logits[0, :, 0].argmax()].tolist())
        return best


def compare(video: Path, sentences: list[str]) -> None:
    """Time the first sentence both ways, then each further one. Models are loaded beforehand."""
    first, *further = sentences
    ours, probed = load(None), probe(video)
    plain = Plain(ours.settings.detector)
    # A model's first call also prepares its kernels.
    plain.boxes(probed, first, limit=1)
    ours.models.detector.detect(next(read_frames(probed, [0]))[1])

    baseline = seconds(lambda: plain.boxes(probed, first))
    fast, *later = (seconds(partial(ours.ground, video, text)) for text in (first, *further))
    show(
        {
            "plain_seconds": baseline,
            "first_seconds": fast,
            "speed_up": round(baseline / fast, 2),
            "further_percent_of_first": [round(100 * time / fast, 2) for time in later],
        }
    )


if __name__ == "__main__":
    typer.run(compare)

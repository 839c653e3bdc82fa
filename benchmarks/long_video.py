"""A long video against one a tenth as long, through `stvgbert ground`, for each model given."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.inputs import SENTENCES, footage, repeated
from benchmarks.measure import PROGRAM, process, show

LAP_SECONDS = 12


def main(models: list[str], minutes: int = 60, height: int = 180) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lap, laps = footage(folder / "lap.mp4", LAP_SECONDS, height), minutes * 6 // LAP_SECONDS
        videos = [repeated(lap, folder / f"{n}.mp4", n) for n in (laps, 10 * laps)]
        for model in models:
            short, long = (
                process(*PROGRAM, "ground", video, SENTENCES[0], "--model", model)
                for video in videos
            )
            ratios = {key: round(long[key] / short[key], 2) for key in short}
            show({"model": model, "short": short, "long": long, "ratios": ratios})


if __name__ == "__main__":
    typer.run(main)

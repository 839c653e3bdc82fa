"""5 fps frames of a folder, against ffmpeg writing JPEGs of the same size and quality."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.inputs import footage, repeated
from benchmarks.measure import seconds, show
from stvgbert.parallel import on_all_cores
from stvgbert.video.packed import pack_frames
from stvgbert.video.settings import FrameSettings

SETTINGS = FrameSettings()


def ffmpeg(video: Path, out: Path, threads: int) -> None:
    out.mkdir(exist_ok=True)
    height, width = SETTINGS.size
    filters = f"fps={SETTINGS.fps},scale={width}:{height}:flags=area"
    source = ["-threads", str(threads), "-i", str(video)]
    command = ["ffmpeg", "-v", "error", "-y", *source, "-vf", filters, "-q:v", "2"]
    subprocess.run([*command, str(out / "%05d.jpg")], check=True, stdin=subprocess.DEVNULL)


def in_turn(videos: list[Path]) -> None:
    for video in videos:
        ffmpeg(video, video.with_suffix(""), threads=0)


def main(videos: int = 4, repeats: int = 3, source: Path | None = None) -> None:
    """Time `videos` copies of `source`, by default 20 s of generated 720p."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = source or footage(folder / "source.mp4", 20)
        paths = [repeated(source, folder / f"{n}.mp4", 1) for n in range(videos)]
        jobs = {
            "ours": lambda p: pack_frames(p, p.with_suffix(".zip"), SETTINGS, threads=1),
            "ffmpeg_per_core": lambda p: ffmpeg(p, p.with_suffix(""), threads=1),
        }
        times = {
            n: seconds(partial(on_all_cores, job, paths, n), repeats) for n, job in jobs.items()
        }
        times["ffmpeg_in_turn"] = seconds(partial(in_turn, paths), repeats)
        megabytes = {
            "ours": round(sum(p.stat().st_size for p in folder.glob("*.zip")) / 1e6, 1),
            "ffmpeg": round(sum(p.stat().st_size for p in folder.glob("*/*.jpg")) / 1e6, 1),
        }
    best = min(times["ffmpeg_per_core"], times["ffmpeg_in_turn"])
    show({"seconds": times, "megabytes": megabytes, "speed_up": round(best / times["ours"], 2)})


if __name__ == "__main__":
    typer.run(main)

"""Adding one video to a project that has frames and features for many."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.inputs import SENTENCES, footage, repeated
from benchmarks.measure import PROGRAM, process, show
from stvgbert.datasets.records import ANNOTATIONS, Record, write_records
from stvgbert.project.params_file import set_params
from stvgbert.project.scaffold import init


def main(videos: int = 1000, length: int = 6) -> None:
    """Each video is `length` seconds of 360p. The times include DVC and validation."""
    with TemporaryDirectory() as scratch:
        root, source = Path(scratch, "project"), footage(Path(scratch, "source.mp4"), length, 360)
        init(root)
        set_params(root / "params.yaml", {"data.root": "data"})
        records: list[Record] = []
        runs = []
        for count in (videos, videos + 1):
            for name in map(str, range(len(records), count)):
                video = repeated(source, root / "data" / f"{name}.mp4", 1, title=name)
                records.append(Record(id=name, video=video.name, sentence=SENTENCES[0]))
            write_records(root / "data" / ANNOTATIONS, records)
            runs.append(process(*PROGRAM, "run", "features", cwd=root))
    share = round(100 * runs[1]["seconds"] / runs[0]["seconds"], 1)
    show({"first": runs[0], "one_more": runs[1], "percent": share})


if __name__ == "__main__":
    typer.run(main)

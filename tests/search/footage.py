"""A folder of drawn videos. Run as a module, it is the command line on the stand-in models."""

import os
import sys
from pathlib import Path

from tests.zero_shot.stand_ins import BLUE, GREEN, RED, film, person, stand_in_grounder

SCENES = {
    "red.mp4": lambda frame: [(RED, person(20 + 8 * frame))],
    "day two/blue.mp4": lambda frame: [(BLUE, person(220 - 8 * frame, 80))],
    "ball.mp4": lambda frame: [(GREEN, [30 + 4 * frame, 60, 60 + 4 * frame, 90])],
}


def fill(folder):
    (folder / "day two").mkdir(parents=True)
    for name, blocks in SCENES.items():
        film(folder / name, 16, blocks)
    return folder


def make_read_only(folder, monkeypatch):
    """Permissions would not bind the superuser, who may be running the tests."""

    def access(path, mode):
        return not (mode & os.W_OK and Path(path).is_relative_to(folder))

    monkeypatch.setattr(os, "access", access)


if __name__ == "__main__":
    from stvgbert.cli.app import main
    from stvgbert.index import store
    from stvgbert.systems.zero_shot import grounder

    def analyse(video, *rest, plain=store.analyse):
        """Names the video, then waits for a line or for the end of the input."""
        print(video.path.name, flush=True)
        sys.stdin.readline()
        return plain(video, *rest)

    store.analyse, grounder.load = analyse, lambda folder: stand_in_grounder()
    main()

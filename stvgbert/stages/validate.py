"""The `validate` stage."""

from pathlib import Path

from stvgbert.console import say
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import write_json
from stvgbert.project.project import Project
from stvgbert.project.videos import (
    VALIDATED,
    ReplacedVideo,
    current_digests,
    replaced_videos,
    watch_hidden_videos,
)

CHECKS = "checks.json"


def run(project: Project) -> None:
    from stvgbert.datasets import validation

    settings = project.params.data
    entries = list(validation.read_entries(project.data, settings.format))
    named = {entry.video for entry in entries if isinstance(entry, Record)}
    watch_hidden_videos(project.root, project.data, named)
    digests = current_digests(project.root, {str(Path(settings.root, name)) for name in named})
    result = validation.validate(project.data, entries, project.scratch)
    say(str(result))
    write_json(project.checked / CHECKS, result.to_json())
    usable, set_aside = len(result.dataset.records), len(result.dataset.set_aside)
    if not usable + set_aside:
        raise StvgbertError(
            f"{settings.root} has no label or query, and rejected tubes alone teach nothing. "
            "Mark some hits as right, or correct them."
        )
    if not usable or set_aside > settings.max_set_aside * (usable + set_aside):
        first = next(problem for problem in result.problems if problem.set_aside)
        raise StvgbertError(
            f"{set_aside} of the {usable + set_aside} records in {settings.root} are unusable, and "
            f"data.max_set_aside allows {settings.max_set_aside:.1%}. The first is {first}"
        )
    if replaced := replaced_videos(project.root, digests):
        raise ReplacedVideo(replaced[0])
    write_json(project.root / VALIDATED, digests)
    result.dataset.save(project.checked)

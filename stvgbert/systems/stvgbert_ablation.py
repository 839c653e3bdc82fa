"""The eight rows of STVGBert's Table 3, which come from four models, and two rows of ours."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

from stvgbert.datasets.records import Record
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.one_stage.grounder import StvgbertGrounder
from stvgbert.systems.predict import predict
from stvgbert.systems.table import TRUE_SPAN


def rows(
    models: dict[str, Path], root: Path, queries: list[Record], load: Callable[[Path], Grounder]
) -> Iterator[tuple[str, list[Record]]]:
    """The rows for the true span come uncut, with boxes over the whole segment."""
    spans = predict(load(models["no-svg"]), root, queries)
    yield "no-svg", spans
    spatial = load(models["no-tvg"])
    boxes = predict(spatial, root, queries)
    yield "no-tvg", boxes
    yield f"no-tvg{TRUE_SPAN}", boxes
    trimmed = [answer.unanswered().replace(segment=answer.span) for answer in spans]
    yield "two-stage", predict(spatial, root, trimmed)
    # A project from an earlier release has no stage for `published`.
    for variant in filter(models.__contains__, ("simple", "published", "full")):
        grounder = cast(StvgbertGrounder, load(models[variant]))
        yield variant, predict(grounder, root, queries)
        grounder.trim = False
        yield f"{variant}{TRUE_SPAN}", predict(grounder, root, queries)

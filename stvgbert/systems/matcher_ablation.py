"""The rows of MGTV's Table 1, and those with our additions."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

from stvgbert.datasets.records import Record
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.predict import predict
from stvgbert.systems.tube_matcher.grounder import DetectorMatcher, IndexMatcher

PAPERS_BEST = "fo-fi-ge"


def rows(
    models: dict[str, Path], root: Path, queries: list[Record], load: Callable[[Path], Grounder]
) -> Iterator[tuple[str, list[Record]]]:
    """Each model is a row. Trimming needs no training, so the paper's best model gives two."""
    for variant, folder in models.items():
        grounder = cast(DetectorMatcher | IndexMatcher, load(folder))
        yield variant, predict(grounder, root, queries)
        if variant == PAPERS_BEST:
            grounder.ranker.network.set_inference(trim=True)
            yield "trimmed", predict(grounder, root, queries)

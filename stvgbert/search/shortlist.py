"""Every track's row in memory, at four bits a number, and faiss's search for the best of them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from stvgbert.parallel import core_count
from stvgbert.search.query import LinearQuery
from stvgbert.search.rows import COLUMNS, Rows, Tables
from stvgbert.vectors import Vectors

SHARD_ROWS = 30_000
"""A new or deleted video costs the rebuilding of one shard of about this many rows."""
LEAST_PER_TABLE = 500
LIKELIEST = 3
LANES = 32
"""faiss scans ten times as fast when the rows' length is a multiple of its registers' width."""

TrackKey = tuple[str, int]
"""A video's digest, and the track's number in it."""


class Table:
    """The rows of several videos that have the same length."""

    def __init__(self, parts: dict[str, Rows], has_crops: bool) -> None:
        self.digests, self.has_crops = list(parts), has_crops
        self.tracks = np.concatenate([rows.tracks for rows in parts.values()])
        self.ends = np.cumsum([len(rows.tracks) for rows in parts.values()])
        unpadded = np.concatenate([rows.values for rows in parts.values()])
        values = _padded(unpadded, -(-unpadded.shape[1] // LANES) * LANES)
        self.index: Any = faiss.IndexScalarQuantizer(
            values.shape[1], faiss.ScalarQuantizer.QT_4bit, faiss.METRIC_INNER_PRODUCT
        )
        self.index.train(values)  # This only finds the range of each column.
        self.index.add(values)

    def likeliest(self, digest: str, detector_vector: Vectors) -> list[int]:
        if digest not in self.digests:
            return []
        query = _padded(np.append(np.zeros(len(COLUMNS)), detector_vector)[None], self.index.d)
        start, end = np.append(0, self.ends)[self.digests.index(digest) :][:2].tolist()
        only = faiss.SearchParameters(sel=faiss.IDSelectorRange(start, end))  # type: ignore[call-arg]
        rows = self.index.search(query, min(LIKELIEST, end - start), params=only)[1][0]
        return list(self.tracks[rows].tolist())

    def keys(self, rows: NDArray[np.int64]) -> list[TrackKey]:
        videos = np.searchsorted(self.ends, rows, side="right").tolist()
        return list(zip([self.digests[v] for v in videos], self.tracks[rows].tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Shard:
    digests: frozenset[str]
    tables: list[Table]

    def __len__(self) -> int:
        return sum(len(table.tracks) for table in self.tables)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Distinct tracks, best first by their estimates."""

    keys: list[TrackKey]
    estimates: NDArray[np.float64]
    rows: NDArray[np.float32]
    """The shorter ones are padded with zeros."""


@dataclass(frozen=True, eq=False)
class VectorIndex:
    """Never changed once made, so threads may search one while the next is being made."""

    shards: Sequence[Shard] = ()

    def holding(self, digests: Collection[str], read: Callable[[str], Tables]) -> "VectorIndex":
        """An index of just these videos, which shares the unaffected shards with this one."""
        wanted = set(digests)
        kept = [shard for shard in self.shards if shard.digests <= wanted]
        if wanted.difference(*(shard.digests for shard in kept)):
            kept = [shard for shard in kept if len(shard) >= SHARD_ROWS]
        missing = sorted(wanted.difference(*(shard.digests for shard in kept)))
        return VectorIndex([*kept, *_shards(missing, read)])

    def likeliest(self, digest: str, names: Vectors) -> list[int]:
        """The few tracks of one video that the detector scores highest for a thing's names."""
        shard = next(shard for shard in self.shards if digest in shard.digests)
        return [n for table in shard.tables for n in table.likeliest(digest, names.mean(0))]

    def search(self, queries: Sequence[LinearQuery], count: int) -> Shortlist:
        """The tracks of the best `count` rows, by a query for short rows and one for long ones."""
        tables = [table for shard in self.shards for table in shard.tables]
        # Large heaps slow the scan, and the best rows seldom crowd into a few shards.
        per_table = min(count, max(LEAST_PER_TABLE, 4 * count // max(1, len(self.shards))))

        def best_of(table: Table) -> tuple[NDArray[Any], NDArray[Any]]:
            query = queries[table.has_crops]
            vector = _padded(query.vector[None], table.index.d)
            scores, rows = table.index.search(vector, min(per_table, len(table.tracks)))
            return scores[0] + query.offset, rows[0]

        with ThreadPoolExecutor(core_count()) as pool:
            found = list(pool.map(best_of, tables))
        floor = np.sort(np.concatenate([[], *(scores for scores, _ in found)]))[-count:][:1]
        width = max((table.index.d for table in tables), default=0)
        best: dict[TrackKey, tuple[float, NDArray[np.float32]]] = {}
        for table, (scores, rows) in zip(tables, found, strict=True):
            rows = rows[scores >= floor]
            values = _padded(table.index.reconstruct_batch(rows), width)
            for key, score, row in zip(table.keys(rows), scores.tolist(), values, strict=False):
                best.setdefault(key, (score, row))
        keys = sorted(best, key=lambda key: (-best[key][0], key))
        return Shortlist(keys, *(np.array([best[key][part] for key in keys]) for part in (0, 1)))


def _padded(rows: NDArray[Any], width: int) -> NDArray[np.float32]:
    padded = np.zeros((len(rows), width), np.float32)
    padded[:, : rows.shape[1]] = rows
    return padded


def _shards(digests: Sequence[str], read: Callable[[str], Tables]) -> Iterator[Shard]:
    videos: dict[str, Tables] = {}
    size = 0
    for digest in digests:
        videos[digest] = read(digest)
        size += sum(len(rows.tracks) for rows in videos[digest])
        if size >= SHARD_ROWS or digest == digests[-1]:
            tables = []
            for has_crops in (False, True):
                parts = {d: v[has_crops] for d, v in videos.items() if len(v[has_crops].tracks)}
                tables += [Table(parts, has_crops)] if parts else []
            yield Shard(frozenset(videos), tables)
            videos, size = {}, 0

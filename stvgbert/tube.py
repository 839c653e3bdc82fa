"""The tube: a span of a video's own frames, with one box on each."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Boxes = NDArray[np.float64]
"""(..., 4) as x1, y1, x2, y2, in the video's pixels after rotation."""
Indices = NDArray[np.int64]
Image = NDArray[np.uint8]
"""(height, width, 3), RGB."""
Span = tuple[int, int]
"""[start, end) in the video's own frames."""


@dataclass(frozen=True, eq=False)
class Tube:
    start_frame: int
    end_frame: int
    """Exclusive."""
    boxes: Boxes = field(repr=False)
    score: float = 0.0
    start_seconds: float = 0.0
    end_seconds: float = 0.0
    model: str | None = None
    """The name of the model that gave this answer."""

    def __post_init__(self) -> None:
        if self.start_frame < 0 or self.boxes.shape != (self.end_frame - self.start_frame, 4):
            raise ValueError(
                f"frames [{self.start_frame}, {self.end_frame}) need one box each, "
                f"but there are {len(self.boxes)}"
            )

    def __len__(self) -> int:
        return self.end_frame - self.start_frame

    @property
    def span(self) -> Span:
        return self.start_frame, self.end_frame

    @classmethod
    def empty(cls, score: float = 0.0) -> Self:
        """The answer when nothing matches. `score` is that of the best candidate turned down."""
        return cls(0, 0, np.zeros((0, 4)), score)

    def to_record(self, **fields: Any) -> dict[str, Any]:
        """The tube record as plain JSON values, after `fields` such as id, video and sentence."""
        return fields | self.answer() | {"boxes": self.boxes.round(2).tolist()}

    def answer(self) -> dict[str, Any]:
        """The fields of a record that a tube fills in, with the boxes still in an array."""
        return {
            "start_frame": self.start_frame,
            "end_frame": self.end_frame,
            "score": round(self.score, 4),
            "start_seconds": round(self.start_seconds, 3),
            "end_seconds": round(self.end_seconds, 3),
            "model": self.model,
            "reviewed": False,
            "boxes": np.ascontiguousarray(self.boxes.round(2)),
        }

    @classmethod
    def interpolate(cls, frames: ArrayLike, boxes: ArrayLike, span: Span, score: float = 0) -> Self:
        """Fill `span` from boxes on increasing `frames`: linear between them, held beyond them."""
        wanted, known = np.arange(*span), np.asarray(frames, dtype=float)
        sides = [np.interp(wanted, known, side) for side in np.asarray(boxes, dtype=float).T]
        return cls(int(span[0]), int(span[1]), np.stack(sides, axis=1), float(score))

    def boxes_at(self, frames: ArrayLike) -> Boxes:
        """The boxes on native `frames`; a frame outside the span takes the nearest one's."""
        return self.boxes[np.clip(np.asarray(frames) - self.start_frame, 0, len(self) - 1)]

    def within(self, span: Span) -> Self:
        """The part of this tube inside `span`, which may be the empty tube."""
        start, end = max(self.start_frame, span[0]), min(self.end_frame, span[1])
        if start >= end:
            return self.empty()
        return type(self)(int(start), int(end), self.boxes_at(np.arange(start, end)), self.score)


def box_iou(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    """IoU of boxes that broadcast against each other; `a[:, None], b[None]` gives all pairs."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    union = box_area(a) + box_area(b) - shared
    return np.divide(shared, union, out=np.zeros(np.shape(shared)), where=shared > 0)


def intersection_over_area(inner: Boxes, outer: Boxes) -> NDArray[np.float64]:
    """How much of each `inner` box lies in its `outer` one. They broadcast as in `box_iou`."""
    overlap = box_iou(inner, outer)
    return np.asarray(overlap / (1 + overlap) * (1 + box_area(outer) / box_area(inner)))


def box_area(boxes: NDArray[Any]) -> NDArray[Any]:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def clip_boxes(boxes: NDArray[Any], width: float, height: float) -> Boxes:
    return np.clip(boxes, 0, np.array([width, height, width, height], dtype=float))

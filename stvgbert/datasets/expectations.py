"""The Great Expectations suite, over a table with one row of measurements per record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stvgbert.datasets.records import HOW_FRAMES_COUNT, HOW_TO_SAY_ABSENT

FRAME_COUNT_TOLERANCE = 2
SIZE_TOLERANCE = 2
"""Pixels. Encoding makes odd sides even."""
MAX_OVERSHOOT = 0.25
"""Of the picture's side. A box further out than this was drawn on another picture."""


@dataclass(frozen=True)
class Check:
    """An expectation of one column. A row that lacks the column is not judged by it."""

    name: str
    column: str
    expectation: str
    arguments: Mapping[str, Any]
    fault: str
    """Filled in from the row."""
    remedy: str
    sets_aside: bool = True


def _between(low: float | None, high: float | None) -> tuple[str, dict[str, Any]]:
    return "ExpectColumnValuesToBeBetween", {"min_value": low, "max_value": high}


def _above(low: float) -> tuple[str, dict[str, Any]]:
    return "ExpectColumnValuesToBeBetween", {"min_value": low, "strict_min": True}


_NULL: tuple[str, dict[str, Any]] = "ExpectColumnValuesToBeNull", {}
_UNIQUE: tuple[str, dict[str, Any]] = "ExpectColumnValuesToBeUnique", {}
_BOXES = "Write each box as [x1, y1, x2, y2] in the pixels of the upright video."

RECORD_CHECKS = (
    Check("record_is_readable", "unreadable", *_NULL, "{unreadable}", "{line_remedy}"),
    Check("id_is_stated", "id_length", *_above(0), "its id is blank", "Give it one."),
    Check("id_is_unique", "id", *_UNIQUE, "another record has this id", "Give each its own."),
    Check("video_is_stated", "video_length", *_above(0), "it names no video", "Add `video`."),
    Check(
        "sentence_is_stated",
        "sentence_length",
        *_above(0),
        "its sentence is blank",
        "Add `sentence`, saying who or what is meant.",
    ),
    Check(
        "absent_has_no_span",
        "stated_beside_absent",
        *_NULL,
        "it is marked absent, but has {stated_beside_absent}",
        "Remove `absent` if the target is there, and otherwise the frames and boxes.",
    ),
    Check(
        "absent_is_not_contradicted",
        "found_by",
        *_NULL,
        "it is marked absent, but record {found_by} finds the same sentence there",
        'Remove the wrong one. To turn down one hit, keep its tube and write "rejected": true.',
    ),
    Check(
        "span_is_whole",
        "span_ends",
        *_between(2, 2),
        "it lacks start_frame or end_frame",
        "Give both; or for a query, neither and no boxes.",
    ),
    Check(
        "span_holds_frames",
        "span_length",
        *_above(0),
        "its span {span} is empty or starts before frame 0",
        f"{HOW_FRAMES_COUNT} {HOW_TO_SAY_ABSENT}",
    ),
    Check(
        "segment_holds_frames",
        "segment_length",
        *_above(0),
        "its segment {segment} holds no frame of the video",
        "Give [start, end) in frames counted from 0, or remove `segment`.",
    ),
    Check(
        "span_is_in_segment",
        "frames_outside_segment",
        *_between(None, 0),
        "its span {span} is not inside its segment {segment}",
        "Count both from the video's first frame, not from the segment's.",
    ),
    Check(
        "one_box_per_frame",
        "spare_boxes",
        *_between(0, 0),
        "it has {box_count} boxes for the {span_length} frames of {span}",
        f"Give one box per frame. {HOW_FRAMES_COUNT}",
    ),
    Check(
        "boxes_have_area",
        "thinnest_side",
        *_above(0),
        "its box on frame {thinnest_frame} has no area",
        _BOXES,
    ),
    Check(
        "boxes_are_in_pixels",
        "largest_coordinate",
        *_above(1),
        "no coordinate of its boxes exceeds 1",
        _BOXES,
    ),
    Check(
        "recording_is_in_one_split",
        "other_split",
        *_NULL,
        "it is in {split}, but its recording is also in {other_split}, as {other_video}",
        "Give one split to all records that share a group, a video or a copy of it.",
    ),
)

VIDEO_CHECKS = (
    Check("video_decodes", "video_fault", *_NULL, "{video_fault}", "{video_remedy}"),
    Check(
        "frame_count_matches",
        "frame_count_error",
        *_between(None, FRAME_COUNT_TOLERANCE),
        "it was labelled on {stated_frames} frames, but {video} has {frames}",
        "Use the video that was labelled, or correct frame_count.",
    ),
    Check(
        "picture_size_matches",
        "size_error",
        *_between(None, SIZE_TOLERANCE),
        "it was labelled at {stated_size}, but {video} is {size}",
        "Use the video that was labelled, or scale the boxes and correct width and height.",
    ),
    Check(
        "span_is_in_video",
        "frames_past_end",
        *_between(None, 0),
        "its span {span} runs past the {frames} frames of {video}",
        HOW_FRAMES_COUNT,
    ),
    Check(
        "boxes_are_in_picture",
        "overshoot",
        *_between(None, MAX_OVERSHOOT),
        "its box on frame {outermost_frame} lies outside the {size} picture of {video}",
        _BOXES,
    ),
    Check(
        "seconds_match_frames",
        "stray_seconds",
        *_NULL,
        "its {stray_seconds}",
        "Only the frames count: correct them if they are wrong, and remove the seconds.",
        sets_aside=False,
    ),
    Check(
        "span_needs_no_trimming",
        "frames_trimmed",
        *_between(None, 0),
        "its span {span} was trimmed to the {frames} frames of {video}",
        "Nothing needs doing.",
        sets_aside=False,
    ),
    Check(
        "boxes_need_no_clipping",
        "boxes_clipped",
        *_between(None, 0),
        "{boxes_clipped} of its boxes were clipped to the {size} picture of {video}",
        "Nothing needs doing.",
        sets_aside=False,
    ),
)


def failing_rows(rows: Sequence[Mapping[str, Any]], checks: Sequence[Check]) -> list[list[int]]:
    """Run the suite: for each check, the positions of the rows that fail it."""
    # These imports take seconds, which other commands should not pay.
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types.base import ProgressBarsConfig

    table = pd.DataFrame({c.column: pd.Series([row.get(c.column) for row in rows]) for c in checks})
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("dataset").add_dataframe_asset("records")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
    expectations = [
        getattr(gx.expectations, check.expectation)(column=check.column, **check.arguments)
        for check in checks
    ]
    outcome = batch.validate(
        gx.ExpectationSuite("tubes", expectations),
        result_format={"result_format": "COMPLETE", "return_unexpected_index_query": False},
    )
    # An expectation that could not run has no list, and so can never pass for a success.
    failing = {
        result.expectation_config.kwargs["column"]: result.result["unexpected_index_list"]
        for result in outcome.results
    }
    return [failing[check.column] for check in checks]

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.video.sampling import sample_frames, samples_in, span_of

FRAMES = np.arange(0, 50, 5)


@given(st.lists(st.integers(1, 600), min_size=1, max_size=60))
def test_each_tick_takes_its_nearest_frame(milliseconds):
    times = np.cumsum([0, *milliseconds])
    nearest = {int(np.abs(times[:-1] - tick).argmin()) for tick in range(0, times[-1], 200)}
    assert sample_frames(times / 1000, 5).tolist() == sorted(nearest)


def test_a_span_between_two_samples_takes_the_nearer():
    assert samples_in(FRAMES, (10, 21)) == slice(2, 5)
    assert samples_in(FRAMES, (13, 15)) == slice(3, 4)
    assert samples_in(FRAMES, (47, 49)) == slice(9, 10)


def test_the_samples_spans_tile_the_video():
    spans = [span_of(FRAMES, at, at, (0, 49)) for at in range(len(FRAMES))]
    assert [frame for span in spans for frame in range(*span)] == list(range(49))
    assert all(start <= frame < end for frame, (start, end) in zip(FRAMES, spans, strict=True))

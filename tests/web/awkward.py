"""Options of `make_video` for 40 frames that a browser would turn, miscount or refuse."""

import numpy as np

UNEVEN = np.cumsum([0, *np.resize([0.03, 0.2, 0.05], 39)])
AWKWARD = {
    "turned.mov": {"rotation": 90},
    "uneven.mp4": {"times": UNEVEN},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=1"}},
    "old.avi": {"codec": "mpeg4"},
}

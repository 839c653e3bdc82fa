"""The largest inputs that we accept. Each is far above real use; the docs list them."""

MAX_SENTENCE_LENGTH = 2000
"""In characters. A sentence of a public benchmark has a few hundred at most."""

MAX_FRAME = 10**8
"""The largest frame number, frame count or picture side that a record may state."""

MAX_LISTED_FRAMES = 10**6
"""The longest track, video or segment whose frames we list one by one: nine hours at 30 fps."""

MAX_INTERPOLATED_BOXES = 10**7
BOXES_PER_KEYFRAME = 1000
"""One file's keyframes may stand for the first number of boxes, plus the second for each keyframe.

The allowance grows with the file, so a whole dataset fits while a tiny file cannot fill the memory.
"""

MAX_RECORD_BYTES = 64 * 2**20
"""One line of a JSON Lines file."""

MAX_FILE_BYTES = 512 * 2**20
"""An annotation file in someone else's format that is read whole, or that is inside a zip."""

MAX_JSON_DEPTH = 254
"""Lists and objects within each other. This is orjson's limit for writing, which enforces it."""

MAX_YAML_DEPTH = 50
"""Levels of nesting. The project's own files have fewer than ten."""

MAX_YAML_REPEATS = 100_000
"""Characters that a YAML file's aliases may expand to. All of params.yaml has about 2,000."""

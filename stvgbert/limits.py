"""The largest inputs that we accept. Each is far above real use; the docs list them."""

MAX_SENTENCE_LENGTH = 2000
"""In characters. A sentence of a public benchmark has a few hundred at most."""

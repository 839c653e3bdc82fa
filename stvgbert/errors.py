"""The error for faults that a user can put right."""


class StvgbertError(Exception):
    """Bad input or a failed run. The message names the file, the record and the remedy."""

"""MGTV's tube matcher (Yu et al., 2021): propose tubes, then rank them by the sentence."""

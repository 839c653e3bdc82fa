"""Tube records, their validation and splits, the demo, and other people's formats."""

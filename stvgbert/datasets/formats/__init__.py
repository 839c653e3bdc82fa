"""Readers and writers for benchmark and labelling-tool files."""

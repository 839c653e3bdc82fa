"""Decoding, packed frames and rendering."""

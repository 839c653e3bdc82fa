"""A library of videos: keeping its index current, and ranking tubes across it."""

"""A seeded generator of videos of drawn people, with their tube records."""

"""The grounding systems, behind one Grounder protocol."""

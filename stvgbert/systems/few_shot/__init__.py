"""The few-shot system: the zero-shot system, plus what is learned from a team's labels."""

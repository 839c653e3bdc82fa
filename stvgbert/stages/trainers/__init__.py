"""The `train-<system>` stages, one module per system, and what those with a network share."""

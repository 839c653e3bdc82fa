"""One module per DVC stage. Each has a `run`, which `stvgbert stage NAME` calls."""

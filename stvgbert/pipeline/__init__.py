"""One plain function per DVC stage, the project's parameters and the model registry."""

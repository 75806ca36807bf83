"""The reports' experiments, run again. A task's module here has a `study` function."""

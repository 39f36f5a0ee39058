"""Benchmarks and experiments. Run them from the repository root with `python -m bench...`."""

"""The parts of ``bench_study``: the records, the features, and one module for each interface."""

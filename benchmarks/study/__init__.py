"""The parts of ``bench_study`` and ``bench_record``: the features, each interface, and the peers."""

"""Running a study: random streams, blocks of work, workers, checkpoints and result files."""

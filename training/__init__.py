"""Eye renderer, detectors, the training loop, jobs, evaluation and experiments."""

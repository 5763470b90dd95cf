"""`deputy eval`: everyday jobs on the practice services, which tell whether a model is good enough."""

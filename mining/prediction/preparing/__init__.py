"""From a population to examples: sampled, screened for leaks, and split into folds."""

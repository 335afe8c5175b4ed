"""Section 4.2: the baselines that the paper built itself."""

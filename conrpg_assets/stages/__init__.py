"""One module for each asset, with a `build` function. None of them knows of Dagster."""

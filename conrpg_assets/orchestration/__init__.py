"""Dagster and MLflow around the stages."""

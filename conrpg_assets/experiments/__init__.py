"""Sections 4 and 5: systems, their scores, ablations and rating sheets."""

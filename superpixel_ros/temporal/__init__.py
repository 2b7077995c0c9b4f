"""Temporal tracking: each frame starts from the regions of the one before."""

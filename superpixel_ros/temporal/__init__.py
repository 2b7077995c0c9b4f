"""Temporal tracking: the last frame's regions, moved with the picture, go on where they fit."""

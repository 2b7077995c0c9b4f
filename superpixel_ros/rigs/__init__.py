"""Several cameras, or several lenses in one frame, as one graph."""

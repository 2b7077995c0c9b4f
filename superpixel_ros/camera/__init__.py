"""Camera models, lenses and poses."""

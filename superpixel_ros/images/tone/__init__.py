"""From deep pixels to 8 bits."""

"""What a depth image adds to the two tables."""

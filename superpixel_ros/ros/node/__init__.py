"""The segmenting node, and its parts that `InProcessSegmenter` shares."""

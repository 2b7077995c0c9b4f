"""The one convention of label images."""

MASKED = 65535  # the label of a pixel that belongs to no region; also the most regions there can be

"""One module per file format, each with the same three functions.

`read_topics(path)` raises unless the file has a whole index, which `read_indexed(path, topics,
report)` uses. `scan(path, report)` needs none, and yields every whole record from the front. Both
pass damage to `report` if they can read on beyond it, and raise if they cannot.
"""

"""One frame: its steps, the plan for its time, and the record of what was done."""

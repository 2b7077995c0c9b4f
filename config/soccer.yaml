# A soccer robot's colour camera at 60 Hz.
/**:
  ros__parameters:
    algorithm: plant
    n_segments: 1000
    # Far field lines are thin and faint.
    line_width: 8
    # A frame comes every 16.7 ms; the rest of that time is for receiving it.
    budget_ms: 10.0

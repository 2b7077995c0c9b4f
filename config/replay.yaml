# Replay of a bag: every frame is answered, byte for byte as `superpixels bag` answers it.
/**:
  ros__parameters:
    budget_ms: 0.0
    input_mode: replay
    input_reliability: reliable
    queue_depth: 1000
    pair_by_stamp: true

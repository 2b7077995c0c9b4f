# A thermal camera's raw frames (mono16, 16UC1, 16SC1 or 32FC1) at 30 Hz.
/**:
  ros__parameters:
    algorithm: ssce
    n_segments: 400
    # Thermal edges are soft, and borders at the default would follow the sensor's noise.
    compactness: 20.0
    budget_ms: 25.0

# A colour camera with aligned depth at 30 Hz, such as a RealSense or a Kinect.
/**:
  ros__parameters:
    use_depth: true
    algorithm: plant
    n_segments: 600
    # A frame comes every 33.3 ms; the rest of that time is for receiving its two images.
    budget_ms: 20.0

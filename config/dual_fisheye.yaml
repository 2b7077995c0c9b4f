# A 360° camera that publishes both fisheye circles side by side, unstitched, at 30 Hz.
/**:
  ros__parameters:
    projection: dual_fisheye
    # Across each circle. With a calibration, give its file as lens_calibration.
    lens_fov_deg: 195.0
    n_segments: 500
    # A frame comes every 33 ms; the rest of that time is for receiving it.
    budget_ms: 25.0

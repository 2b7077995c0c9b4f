# An example for rig.launch.py. A camera takes the arguments of superpixels.launch.py.
# Relative topics are in the camera's namespace, and relative paths beside this file.
defaults:
  image: image_raw
# For one graph around the robot, on /rig/regions and /rig/edges, add the lines below. Lenses then
# come from camera_info, and poses from /tf_static, unless a camera has a `pose`.
# join:
#   frame: base_link
cameras:
  - namespace: front
    preset: soccer
    budget_ms: 8
  - namespace: infrared
    preset: thermal
    budget_ms: 15
  - namespace: mast
    image: /omni/panorama/compressed
    preset: panorama
    budget_ms: 30
    join: false  # A panorama is not joined.

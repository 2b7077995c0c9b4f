"""What a deadline cost a frame, in a user's words. Needs no ROS."""

from superpixel_ros.pipeline.work import Work

USUAL_DEGRADED = 0.5  # share of frames; beyond it, the budget is at fault and not a busy moment


def degradation(stopped_by: str, work: Work) -> str:
    """Say how a frame's regions differ in kind from those asked for. Less refinement does not."""
    options = work.options
    if stopped_by != "deadline":
        return ""
    if work.algorithm == "plant" and work.previous is None:
        formed = work.steps + 1  # Each of PLANT's steps splits one rectangle.
        if formed < options.n_segments / 2:
            return f"time for only {formed} rectangles, not {options.n_segments} superpixels"
        if options.refine and not any(work.passes):
            return "time for only plain rectangles, which do not follow the picture's edges"
    if work.algorithm != options.algorithm:
        return f"no time for {options.algorithm}, so {work.algorithm} ran in its place"
    return ""

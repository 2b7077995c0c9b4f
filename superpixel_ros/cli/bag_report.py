"""What `superpixels bag` says at its end."""

from posixpath import join

import numpy as np

from superpixel_ros.bags.job import Job
from superpixel_ros.bags.provenance import OutputOrigin
from superpixel_ros.cli.bag_plan import CameraPlan, repeatable
from superpixel_ros.pipeline.work import version_note
from superpixel_ros.settings.topics import SIDE_FILES


def summary(job: Job, seconds: float) -> str:
    tally, frames = job.tally, len(job.tally.times_ms)
    info_topic = job.topics.sides["camera_info"]
    counts = {
        "dropped by the node": tally.dropped,
        "unrecorded": tally.unrecorded,
        "not replayed for want of a key frame": tally.before_key,
        "cut by the deadline": tally.cut,
        f"with camera info from {info_topic}": tally.with_camera,
        "with NaN bearings since the calibration does not fit them": tally.misfits,
        f"unusable calibrations on {info_topic}": tally.unusable_infos,
        "masked": tally.with_mask,
        f"with depth from {job.topics.sides['depth']}": tally.with_depth,
        "in colour alone for lack of depth": tally.without_depth,
    }
    details = "".join(f", {count} {what}" for what, count in counts.items() if count)
    line = f"{job.topics.image}: {frames} frames segmented, {tally.skipped} skipped{details}."
    if not frames:
        return line
    # The first frame waits for the kernels to load.
    median, p99 = np.percentile(tally.times_ms[1:] or tally.times_ms, (50, 99))
    return (
        f"{line}\n{seconds:.2f} s in all, {frames / seconds:.1f} frames/s; "
        f"segmenting took {median:.2f} ms at the median and {p99:.2f} ms at p99."
    )


def verdict(cameras: list[CameraPlan]) -> str:
    """Say what a check that passed has compared."""
    goldens = [camera.golden for camera in cameras if camera.golden]
    line = f"Every frame equals {goldens[0].bag.path}"
    lost = sum(
        max(each.job.tally.before_key, each.golden.passed_over)
        for each in cameras
        if each.golden and each.job.run and each.job.run.first_work.options.temporal
    )
    if lost:
        return (
            f"{line} where it could be replayed: {sum(each.compared for each in goldens)} frames. "
            f"{lost} could not be, as tracking needs a key frame after each gap in the recording."
        )
    if any(each.has_unrecorded for each in goldens) or any(
        camera.job.tally.unrecorded for camera in cameras
    ):
        return (
            f"{line} where all topics were recorded: {sum(each.compared for each in goldens)} "
            "frames. The rest, at the start or the end, are unrecorded."
        )
    return f"{line}."


def likely_causes(camera: CameraPlan) -> list[str]:
    """Say what was different about the run that made the golden bag."""
    if (golden := camera.golden) is None:
        return []
    path, theirs = golden.bag.path, golden.origin
    if theirs is None and golden.is_recording:
        return [
            f"{path} has no ~/stats, so its labels version and options are unknown; give its "
            "options, or record it again if an earlier version made it"
        ]
    causes = []
    if note := version_note(theirs.labels_version if theirs else 1):
        causes.append(f"{path}: {note}")
    if theirs is None:
        return [*causes, f"{path} does not hold its options, so they must be given"]
    if changes := changed_settings(theirs, camera.origin):
        causes.append(f"{path} was made with {', '.join(changes)}")
    if theirs.options.get("budget_ms") and not camera.job.run:
        causes.append(
            f"a deadline shaped {join(golden.node, 'labels')}; add --replay-from {path} to redo it"
        )
    return causes


def changed_settings(theirs: OutputOrigin, ours: OutputOrigin) -> list[str]:
    then, now = (
        vars(repeatable(each.options)) | {"calibration": each.calibration}
        for each in (theirs, ours)
    )
    for name in SIDE_FILES:
        if bool(getattr(theirs, name)) != bool(getattr(ours, name)):  # Another name may be a copy.
            then[name], now[name] = getattr(theirs, name), getattr(ours, name)
    if all("depth" in each.side_topics for each in (theirs, ours)):
        for settings, origin in (then, theirs), (now, ours):
            settings["depth_topic"] = origin.side_topics["depth"] or ""
            settings["depth_tolerance_ms"] = origin.depth_tolerance_ms
    return [
        f"{name} {value!r} (now {now[name]!r})"
        for name, value in then.items()
        if repr(value) != repr(now[name])
    ]

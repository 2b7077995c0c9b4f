"""What `superpixels bag` says at its end."""

from posixpath import join

import numpy as np

from superpixel_ros.bags.job import Job
from superpixel_ros.bags.provenance import OutputOrigin
from superpixel_ros.bags.rig_job import RigJob
from superpixel_ros.bags.run import BagRun, CameraPlan
from superpixel_ros.cli.bag_plan import repeatable
from superpixel_ros.pipeline.work import version_note
from superpixel_ros.settings.topics import SIDE_FILES
from superpixel_ros.stream.processor import NO_KEY_FRAME


def summary(job: Job, seconds: float) -> str:
    counts, frames, sides = job.counts, len(job.times_ms), job.topics.sides
    lens = job.processor.settings["calibration_file"] or sides["camera_info"]
    described = {
        "dropped by the node": counts["dropped"],
        "unrecorded": counts["unrecorded"] + (job.run.without_frame if job.run else 0),
        NO_KEY_FRAME: counts["before_key"],
        "cut by the deadline": counts["cut"],
        f"with camera info from {lens}": counts["with_camera"],
        "with NaN bearings since the calibration does not fit them": counts["misfits"],
        f"unusable calibrations on {lens}": counts["unusable_infos"],
        "masked": counts["with_mask"],
        f"with depth from {sides['depth']}": counts["with_depth"],
        "in colour alone for lack of depth": job.processor.counts["frames_without_depth"],
    }
    details = "".join(f", {count} {what}" for what, count in described.items() if count)
    line = f"{job.topics.image}: {frames} frames segmented, {counts['skipped']} skipped{details}."
    if not frames:
        return line
    # The first frames wait for the kernels to load.
    median, p99 = np.percentile(job.times_ms[2:] or job.times_ms[-1:], (50, 99))
    return (
        f"{line}\n{seconds:.2f} s in all, {frames / seconds:.1f} frames/s; "
        f"segmenting took {median:.2f} ms at the median and {p99:.2f} ms at p99."
    )


def rig_summary(job: RigJob) -> str:
    stream = job.stream
    absences = {name: stream.frames - stream.joined[name] for name in stream.names}
    details = "".join(f", {count} without {name}" for name, count in absences.items() if count)
    return f"{job.node}: {stream.frames} frames joined{details}."


def inexactness(job: Job) -> list[str]:
    """Say why a replay's frames are not, or may not be, those of the node."""
    causes = {
        "inexact": "is not exact: {} frames have other labels than the node gave them; its "
        "version, its files or the transport of its frames differed",
        "guessed": "may not be exact: {} frames were matched by time, since stamps repeat and "
        "its ~/stats are of a release that wrote no checksums",
    }
    return [
        f"the replay of {job.topics.image} {cause.format(job.counts[name])}"
        for name, cause in causes.items()
        if job.counts[name]
    ]


def failures(run: BagRun) -> list[str]:
    """Say why a run that has reached its end, or a difference, has failed."""
    if run.difference:
        plan, (frame, how) = run.difference
        if not isinstance(plan, CameraPlan):
            return [f"{plan.job.node}: frame {frame} differs: {how}"]
        topic = f"{plan.job.topics.image}: " if len(run.cameras) > 1 else ""
        return [f"{topic}frame {frame} differs: {how}", *likely_causes(plan)]
    lines = []
    for _, job, _, golden, _ in run.cameras:
        if golden and (lost := job.counts["unreplayed"]):
            lines.append(f"{lost} frames that the node answered could not be replayed or checked")
        if golden and job.counts["inexact"]:
            lines.append(f"not every frame on {job.topics.image} equals what its ~/stats record")
        if not job.times_ms:
            lines.append(f"no frame was segmented on {job.topics.image}")
    return lines + ["no frame was joined"] * bool(run.joining and not run.joining.job.stream.frames)


def verdict(run: BagRun) -> str:
    """Say what a check that passed has compared."""
    checked = [(camera.job, camera.golden) for camera in run.cameras if camera.golden]
    line = f"Every frame equals {checked[0][1].bag.path}"
    compared = sum(golden.compared for _, golden in checked)
    if lost := sum(
        max(job.counts["before_key"], golden.unmatched)
        for job, golden in checked
        if job.run and job.run.first_work.options.temporal
    ):
        return (
            f"{line} where it could be replayed: {compared} frames. "
            f"{lost} could not be, as tracking needs a key frame after each gap in the recording."
        )
    rest = sum(
        max(len(job.times_ms) - golden.compared, golden.unmatched, job.counts["unrecorded"])
        for job, golden in checked
    )
    if run.joining and (rig := run.joining.golden):
        rest += max(rig.frames - rig.compared, rig.unmatched)
    if rest:
        return f"{line} where all topics were recorded: {compared} frames. The rest are unrecorded."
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

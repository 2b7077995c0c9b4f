"""How a rig's cameras share its threads and its time: by their numbers of pixels."""


def share_out(sizes: dict[str, int], threads: int) -> list[dict[str, int]]:
    """Return each thread's cameras, largest first. There is always one thread."""
    queues: list[dict[str, int]] = [{} for _ in range(max(min(threads, len(sizes)), 1))]
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        min(queues, key=lambda queue: sum(queue.values()))[name] = sizes[name]
    return queues


def deadline_of_next(queue: dict[str, int], now_ns: int, deadline_ns: int) -> int:
    """Give the first camera its share of the time left, so that what one saves goes to the rest."""
    return now_ns + (deadline_ns - now_ns) * next(iter(queue.values())) // sum(queue.values())

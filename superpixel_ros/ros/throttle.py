"""Warnings that a stream may cause with every frame."""

import re
import time
from typing import Any

PERIOD_S = 5.0
MOST_CAUSES = 20  # in one period, should every frame be bad in a new way
LONGEST_LINE = 400  # characters; a message's own strings can be of any length


class Throttle:
    """Logs each cause once a period, so that a frequent fault does not hide a rare one."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._quiet_until: dict[tuple[str, str], float] = {}

    def warn(self, topic: str, cause: object, consequence: str) -> None:
        now = time.monotonic()
        self._quiet_until = {key: end for key, end in self._quiet_until.items() if end > now}
        line = describe(cause)
        key = topic, re.sub(r"\d+", "", line)
        if key not in self._quiet_until and len(self._quiet_until) < MOST_CAUSES:
            self._quiet_until[key] = now + PERIOD_S
            self._logger.warning(f"{topic}: {line}; {consequence}")


def describe(cause: object) -> str:
    """Return one short line. A ValueError is worded for users; other errors need their name."""
    is_foreign = isinstance(cause, Exception) and type(cause) is not ValueError
    return one_line(f"{type(cause).__name__}: {cause}" if is_foreign else cause)[:LONGEST_LINE]


def one_line(text: object) -> str:
    return " ".join(str(text).split())

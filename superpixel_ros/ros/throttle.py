"""Warnings that a stream may cause with every frame."""

import re
import time
from typing import Any

from superpixel_ros.io.error_text import cause_line

PERIOD_S = 5.0
MOST_CAUSES = 20  # in one period, should every frame be bad in a new way


class Throttle:
    """Logs each cause once a period, so that a frequent fault does not hide a rare one."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._quiet_until: dict[tuple[str, str], float] = {}

    def warn(self, topic: str, cause: object, consequence: str) -> None:
        now = time.monotonic()
        self._quiet_until = {key: end for key, end in self._quiet_until.items() if end > now}
        line = cause_line(cause)
        key = topic, re.sub(r"\d+", "", line)
        if key not in self._quiet_until and len(self._quiet_until) < MOST_CAUSES:
            self._quiet_until[key] = now + PERIOD_S
            self._logger.warning(f"{topic}: {line}; {consequence}")

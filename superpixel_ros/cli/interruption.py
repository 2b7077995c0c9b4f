"""Ctrl-C, SIGTERM and a closed terminal, held back while they could leave a file half written."""

import signal

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruption:
    """Inside its `with` statement a signal raises KeyboardInterrupt, unless `is_held` is set."""

    def __init__(self) -> None:
        self.is_held = False
        self.status = 0  # the exit status that the signal calls for

    def __enter__(self) -> "Interruption":
        self._handlers = {number: signal.getsignal(number) for number in SIGNALS}
        for number, handler in self._handlers.items():
            if (number, handler) != (signal.SIGHUP, signal.SIG_IGN):  # as under nohup
                signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _frame: object) -> None:
        self.status = 128 + number
        if not self.is_held:
            raise KeyboardInterrupt

"""Ctrl-C, SIGTERM and a closed terminal, held back while they could leave work half done."""

import signal
from threading import Event

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruption:
    """From its creation a signal sets `stopping`, and raises KeyboardInterrupt unless `is_held`.

    Only the first signal raises, since a second would break into the clean-up. At the end of a
    `with` statement the earlier handlers return.
    """

    def __init__(self, is_held: bool = False) -> None:
        self.is_held, self.stopping = is_held, Event()
        self.status = 0  # the exit status that the signal calls for
        self._earlier = {number: signal.getsignal(number) for number in SIGNALS}
        for number, handler in self._earlier.items():
            if (number, handler) != (signal.SIGHUP, signal.SIG_IGN):  # as under nohup
                signal.signal(number, self._handle)

    def __enter__(self) -> "Interruption":
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def ignore(self) -> None:
        """Ignore signals from now on, even while Python ends and drops its own handlers."""
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def _handle(self, number: int, _frame: object) -> None:
        if not self.status:  # `set` takes a lock, for which a nested handler would wait for ever.
            self.status = 128 + number
            self.stopping.set()
        if not self.is_held:
            self.is_held = True
            raise KeyboardInterrupt

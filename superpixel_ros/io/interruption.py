"""Ctrl-C, SIGTERM and a closed terminal, held back while they could leave work half done."""

import signal
from contextlib import ExitStack
from threading import Event

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruption(ExitStack):
    """From its creation a signal sets `stopping`, and raises KeyboardInterrupt unless `is_held`.

    Only the first signal raises, since a second would break into the clean-up. At the end of a
    `with` statement the earlier handlers return.
    """

    def __init__(self, is_held: bool = False) -> None:
        super().__init__()
        self.is_held, self.stopping = is_held, Event()
        self.status = 0  # the exit status that the signal calls for
        for number in SIGNALS:
            if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # under nohup
                self.callback(signal.signal, number, signal.signal(number, self._handle))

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

"""Act only once it is known that a block has to compile, so that a warm start pays nothing."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


class FirstCompile(event.Listener):
    """numba calls this only for a function that is not in the cache."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action, self._is_first = action, True

    def on_start(self, _event: Any) -> None:
        if self._is_first:
            self._is_first = False
            self._action()

    def on_end(self, _event: Any) -> None:
        """Required of a listener."""


def on_first_compile(action: Callable[[], None]) -> AbstractContextManager[None]:
    return event.install_listener("numba:compile", FirstCompile(action))

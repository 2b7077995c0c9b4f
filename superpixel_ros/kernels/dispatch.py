"""Choose a kernel's compiled variant where numba itself cannot be trusted to.

numba tells the types of a tuple by a *fingerprint*. In 0.57, which Ubuntu 22.04 gets, the first 40
bytes of a longer one are whatever lay in memory. A call may then run the variant for another type.
More often it is not recognised, which is slow and adds to a table that never shrinks.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from numba._dispatcher import compute_fingerprint
from numba.core.registry import CPUDispatcher

LONG_TUPLE = (0,) * 60
LOSES_FINGERPRINTS = compute_fingerprint(LONG_TUPLE)[1:-1] != compute_fingerprint(0) * 60


class KeyedDispatcher(CPUDispatcher):
    """Takes only the short fingerprints of a tuple's items. Arguments are positional."""

    @cached_property
    def variants(self) -> dict[object, Callable[..., Any]]:
        return {}

    def __call__(self, *arguments: Any) -> Any:
        key = type_key(arguments)
        if (variant := self.variants.get(key)) is None:
            variant = self.variants[key] = self.compile(tuple(map(self.typeof_pyval, arguments)))
        return variant(*arguments)


def type_key(items: tuple) -> object:
    keys = [
        type_key(each) if isinstance(each, tuple) else compute_fingerprint(each) for each in items
    ]
    return type(items), *keys

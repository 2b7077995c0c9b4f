"""The calling thread's CPU time, as kernels read it. It is the clock of `time.thread_time_ns`."""

import time
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from superpixel_ros.kernels.jit import inline

NEVER = 2**63 - 1


@intrinsic
def now_ns(_typing: Any) -> Any:
    """Call `clock_gettime` by name, which unlike a ctypes pointer can be cached."""

    def build(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        word, integer = ir.IntType(64), ir.IntType(32)
        timespec = cgutils.alloca_once(builder, ir.ArrayType(word, 2))
        prototype = ir.FunctionType(integer, [integer, timespec.type])
        clock_gettime = cgutils.get_or_insert_function(builder.module, prototype, "clock_gettime")
        builder.call(clock_gettime, [integer(time.CLOCK_THREAD_CPUTIME_ID), timespec])
        seconds, nanoseconds = cgutils.unpack_tuple(builder, builder.load(timespec), 2)
        return builder.add(builder.mul(seconds, word(10**9)), nanoseconds)

    return types.int64(), build


@inline
def expired(deadline_ns: int) -> bool:
    """Tell whether the deadline has passed. One look is a system call, of about 300 ns."""
    return deadline_ns != NEVER and now_ns() >= deadline_ns

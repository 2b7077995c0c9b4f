"""Instructions per 16 lanes in the hottest loops, for AVX2 and for NEON. Nothing is timed."""

import os
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any
from unittest.mock import Mock, patch

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import codegen
from scipy.sparse.csgraph import dijkstra

from benchmarks.tables import print_table
from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.kernels import lanes
from superpixel_ros.kernels.jit import FLAGS
from superpixel_ros.refine import rows
from superpixel_ros.refine.sweep import Sweep, find_borders, move_cells
from superpixel_ros.refine.window import RingLayout, thread_window
from superpixel_ros.regions.labels import changes, column_list

TARGETS = [("x86_64-unknown-linux-gnu", "znver3"), ("aarch64-unknown-linux-gnu", "cortex-a76")]
INSTRUCTION = re.compile(r"^\t([a-z].*)", re.MULTILINE)
JUMP = re.compile(r"(j\w+|b|b\.\w+|[ct]bn?z|retq?)\b")
ALWAYS_JUMPS = re.compile(r"(jmpq?|b|retq?)(\s|$)")
VECTOR_REGISTER = re.compile(r"%[xy]mm|\b[vq]\d")


def loops() -> dict[str, tuple[Callable, tuple]]:
    """Return a caller of each loop, and arguments of the right types."""
    labels, cells = np.empty((1, 1), np.uint16), np.empty((1, 1, 1), np.uint8)
    level = Level(cells, cells[0], np.empty(1, np.int32), False, 1)
    sweep = Sweep(1, 1, 1, True, labels)
    place, line = (thread_window(), RingLayout(1, 1, 1), 0), column_list(1)
    return {
        "move_cells": (
            lambda a, b, c, d, e, y, turn: move_cells(a, COLOUR_PLANES, b, c, d, e, y, turn),
            (level, rows.Source(labels, True, np.empty(1, np.uint32)), sweep, *place, 0),
        ),
        "find_borders": (lambda a, b, c, d: find_borders(a, b, c, d), (*place, (0,) * 4)),
        "changes": (lambda a, y, columns: changes(a, y, 0, 1, columns), (labels, 0, line)),
    }


def cross_compile(triple: str, cpu: str) -> dict[str, str]:
    """Return each loop's assembly. numba is left aimed at that CPU, and can run nothing more."""

    def idle_engine(_module: Any, machine: Any, **_options: Any) -> Mock:
        engine = Mock(target_data=machine.target_data)
        engine.get_function_address.return_value = engine.get_global_value_address.return_value = 1
        return engine

    llvm.set_option("", "--unroll-runtime=false")  # so that once round a loop is 16 lanes
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    patch.multiple(llvm, get_process_triple=lambda: triple).start()
    patch.multiple(llvm, create_mcjit_compiler=idle_engine).start()
    patch.multiple(codegen, JitEngine=lambda engine: engine).start()
    patch.multiple(
        codegen.JITCPUCodegen,
        _get_host_cpu_name=lambda _: cpu,
        _get_host_cpu_features=lambda _: "+avx2" * triple.startswith("x86"),
        set_env=lambda *_: None,
    ).start()
    lanes.CPU_FEATURES += ["+avx2"] * triple.startswith("x86")
    rows.IS_NEON = triple.startswith("aarch64")
    context = numba.core.registry.cpu_target.target_context
    context._internal_codegen = codegen.JITCPUCodegen(cpu)
    listings = {}
    for name, (caller, arguments) in loops().items():
        signature = tuple(map(numba.typeof, arguments))
        compiled = numba.njit(signature, no_cpython_wrapper=True, **FLAGS)(caller)
        listings[name] = compiled.inspect_asm(signature)
    return listings


def hot_path(assembly: str) -> list[str]:
    """Return the shortest way round the looping block that has the most vector instructions."""
    blocks, starts = [[]], {}
    for line in assembly.splitlines():
        if line.endswith(":"):
            starts[line[:-1]] = len(blocks)
            blocks.append([])
        elif INSTRUCTION.match(line):
            blocks[-1].append(line.strip())
            blocks += [[]] * bool(JUMP.match(line.strip()))
    steps = np.full((len(blocks), len(blocks)), np.inf)
    for index, block in enumerate(blocks[:-1]):
        last = block[-1] if block else "nop"
        following = [] if ALWAYS_JUMPS.match(last) else [index + 1]
        if JUMP.match(last) and last.split()[-1] in starts:
            following.append(starts[last.split()[-1]])
        steps[index, following] = len(block) + 1e-6  # An empty block is still a step.
    lengths, previous = dijkstra(steps, return_predecessors=True)
    rounds = lengths + steps.T  # from a block to another, and one step back
    looping = np.flatnonzero(np.isfinite(rounds.min(axis=1)))
    hottest = max(looping, key=lambda at: sum(map(bool, map(VECTOR_REGISTER.search, blocks[at]))))
    path = [rounds[hottest].argmin()]
    while path[0] != hottest:
        path.insert(0, previous[hottest, path[0]])
    return [instruction for index in path for instruction in blocks[index]]


def main() -> None:
    os.environ["NUMBA_CPU_FEATURES"] = ""  # or the lanes would be as wide as this CPU's
    listings = []
    for target in TARGETS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            listings.append(process.submit(cross_compile, *target).result())
    counts = {name: [len(hot_path(each[name])) for each in listings] for name in listings[0]}
    lines = ([f"`{name}`", avx2, neon, neon / avx2] for name, (avx2, neon) in counts.items())
    print_table(f"numba {numba.__version__}", ["Loop", "AVX2", "NEON", "Ratio"], lines)


if __name__ == "__main__":
    main()

"""Loading kernels is no part of any frame's reported time."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from superpixel_ros.bags.job import Job
from superpixel_ros.cli.main import main
from superpixel_ros.kernels.cache import KernelCache
from superpixel_ros.pipeline.budget import Budget

loads, starts, spans = [], [], []

def noting(owner, name, note):
    method = getattr(owner, name)
    setattr(owner, name, lambda *arguments: (note(), method(*arguments))[1])

noting(KernelCache, "load_overload", lambda: loads.append(1))
noting(Budget, "__init__", lambda: starts.append(len(loads)))
noting(Job, "_count", lambda: spans.append(len(loads) - starts[-1]))
assert main(sys.argv[1:]) == 0
assert loads and spans and not any(spans), spans
"""


@pytest.mark.parametrize("flags", [[], ["--temporal"]])
def test_no_kernel_loads_within_a_frame(camera_bag, flags):
    command = [sys.executable, "-c", SCRIPT, "bag", "in", "-o", "out", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr

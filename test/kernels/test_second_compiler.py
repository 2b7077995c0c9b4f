import os
import sys
import time

import numba
import pytest

from superpixel_ros.kernels.compiling import second_compiler

JOB = """
import os, pathlib, time

def job():
    pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
    time.sleep(600)
"""


def test_a_second_process_runs_only_from_the_first_compilation_to_the_end(tmp_path, monkeypatch):
    (tmp_path / "slow_job.py").write_text(JOB)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.delitem(sys.modules, "slow_job", raising=False)
    job, written = __import__("slow_job").job, tmp_path / "pid"
    with second_compiler(job):
        assert not written.exists()
        numba.njit(lambda: 1)()
        deadline = time.monotonic() + 60
        while not (written.exists() and written.read_text()) and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(int(written.read_text()), 0)
    with pytest.raises(ProcessLookupError):
        os.kill(int(written.read_text()), 0)

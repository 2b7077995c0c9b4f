"""Launch files and a classifier's file."""

import shutil
import subprocess
import sys

from superpixel_ros.ros.launching.rig import plan_rig
from testbed.models import MODEL


def test_a_rig_files_model_lies_beside_it_and_its_options_reach_the_join(tmp_path):
    shutil.copy(MODEL, tmp_path / "field.json")
    (tmp_path / "rig.yaml").write_text(
        "defaults: {classifier: field.json}\njoin: true\n"
        "cameras: [{namespace: front}, {namespace: back, n_segments: 200}]"
    )
    rig = plan_rig(tmp_path / "rig.yaml")
    assert rig.cameras[0].parameters == {"classifier": str(tmp_path / "field.json")}
    assert [each.in_force["n_segments"] for each in rig.cameras] == [1000, 200]


def test_a_launch_file_reads_a_model_without_numba():
    code = (
        "import sys; sys.modules['numba'] = None\n"
        "from superpixel_ros.ros.launching.plan import plan_node\n"
        "print(plan_node({'classifier': sys.argv[1]}).in_force['line_width'])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code, MODEL], cwd=MODEL.parents[2]) == b"8\n"
    )

"""Labels change only together with their version. See testbed/digests.py."""

import json

import pytest

from superpixel_ros.pipeline.work import LABELS_VERSION
from testbed.digests import PINNED, cases, digest

CASES = dict(cases())


@pytest.mark.parametrize("name", CASES)
def test_labels_and_tables_are_those_of_their_version(name):
    pinned = json.loads(PINNED.read_text())
    assert pinned["version"] == LABELS_VERSION
    assert digest(CASES[name]) == pinned["digests"][name]

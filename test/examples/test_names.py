"""A reader can look up whatever an example takes from the package."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/[a-z]*.py")), ids=lambda p: p.name)
def test_an_example_imports_only_documented_names(path):
    pages = [page.read_text("utf-8") for page in ROOT.glob("docs/*.md")]
    imports = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
    ours = [(n.module, a.name) for n in imports for a in n.names if "superpixel_ros" in n.module]
    assert ours
    for module, name in ours:
        shown = [page for page in pages if f"from {module} import" in page]
        assert any(re.search(rf"\b{name}\b", page) for page in shown), f"{module}.{name}"

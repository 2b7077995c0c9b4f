"""Compiled kernels on disk: a file for each, with a checksum, in a folder for each source file.

numba's own cache misses a change to a callee in another file, and runs damaged machine code.
"""

import hashlib
import os
import pickle
import re
import shutil
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

PACKAGE = Path(__file__).parents[1]
OWN_IMPORT = re.compile(r"^from superpixel_ros\.([\w.]+) import", re.MULTILINE)
NEVER_COMPILED = "settings."  # Kernels take their values only as arguments.
FINGERPRINT = re.compile(r"[0-9a-f]{16}")
CHECKSUM_BYTES = 32
KEEP_UNUSED_S = 7 * 24 * 3600  # Another installation may share the folder.

folders_in_use: set[Path] = set()


class KernelCache(NullCache):
    """One kernel's cache. What cannot be read is compiled; what cannot be written is not kept."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._folder = cache_folder() / fingerprint(Path(function.__code__.co_filename))
        folders_in_use.add(self._folder)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() != checksum:
            return None
        with suppress(OSError):
            os.utime(self._folder)  # for `prune_cache`
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        path, content = self._path(signature, compiled.codegen), dumps(compiled._reduce())
        unfinished = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.write_bytes(hashlib.sha256(content).digest() + content)
            unfinished.replace(path)
        except OSError:
            with suppress(OSError):
                unfinished.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = repr(([str(kind) for kind in signature], codegen.magic_tuple()))
        return self._folder / f"{self._name}-{hashlib.sha256(target.encode()).hexdigest()[:16]}.bin"


def cache_folder() -> Path:
    """Return the folder under which compiled kernels are kept."""
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("NUMBA_CACHE_DIR") or users_cache) / "superpixel_ros"


def prune_cache() -> None:
    """Delete the kernels of other versions, once they have lain unused for a week."""
    with suppress(OSError):
        for folder in set(cache_folder().iterdir()) - folders_in_use:
            is_stale = time.time() - folder.lstat().st_mtime > KEEP_UNUSED_S
            if is_stale and FINGERPRINT.fullmatch(folder.name):
                shutil.rmtree(folder, ignore_errors=True)


@cache
def fingerprint(source: Path) -> str:
    """Hash a file with all that it imports from this package, and with what compiles it."""
    compiler = sys.version_info[:2], numba.__version__, np.__version__, numba.config.BOUNDSCHECK
    digest = hashlib.sha256(repr(compiler).encode())
    sources = [source]
    for path in sources:
        text = path.read_text(encoding="utf-8")
        digest.update(text.encode())
        for name in OWN_IMPORT.findall(text):
            module = PACKAGE.joinpath(*name.split("."))
            imported = module / "__init__.py" if module.is_dir() else module.with_suffix(".py")
            if imported not in sources and not name.startswith(NEVER_COMPILED):
                sources.append(imported)
    return digest.hexdigest()[:16]

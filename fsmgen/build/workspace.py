"""The cache folder, held by one build at a time."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

MYPY_CACHE_VARIABLE = "FSMGEN_MYPY_CACHE"


@contextmanager
def workspace(cache: Path, *, writing: bool) -> Iterator[Path]:
    """Gives the folder for mypy's cache. Unless `writing`, the project is not touched."""
    with ExitStack() as stack:
        owned = writing and _claim(cache, stack)
        shared = os.environ.get(MYPY_CACHE_VARIABLE)
        if shared and _claim(Path(shared), stack):
            yield Path(shared).absolute() / "mypy"
        elif owned:
            yield cache / "mypy"
        else:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "mypy"
            # A copy that is missing or incomplete only makes mypy slower.
            with suppress(OSError):
                shutil.copytree(cache / "mypy", copy, copy_function=shutil.copyfile)
            yield copy


def _claim(folder: Path, stack: ExitStack) -> bool:
    """Wait for the folder's lock. False if the folder cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(FileLock(folder / "lock"))
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
    except OSError:
        return False
    return True

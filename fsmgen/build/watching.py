"""Wait for the changes that can alter a build."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from watchfiles import Change, DefaultFilter, watch

from fsmgen.build.cache import CACHE_FOLDER, MYPY_SETTINGS_FILES
from fsmgen.build.discovery import SPEC_SUFFIX
from fsmgen.build.files import absolute
from fsmgen.build.outputs import is_generated
from fsmgen.build.settings import Settings

_IDLE_MILLISECONDS = 200


def rounds(settings: Settings, paths: Sequence[Path]) -> Iterator[None]:
    """Yield at once, and again after each burst of changes, until interrupted."""
    named = [absolute(path) for path in paths] or [settings.specs]
    # A file's folder is watched, because editors save by replacing the file.
    folders = {each if each.is_dir() else each.parent for each in named}
    outside = [f for f in folders if f.is_dir() and not f.is_relative_to(settings.root)]
    ignored = {*DefaultFilter.ignore_dirs, CACHE_FOLDER}

    def matters(change: Change, name: str) -> bool:
        path = Path(name)
        if path.is_relative_to(settings.root):
            if not ignored.isdisjoint(path.relative_to(settings.root).parts):
                return False
        if path.name in MYPY_SETTINGS_FILES or path.suffix.lower() == SPEC_SUFFIX:
            return True
        if path.suffix in (".py", ".pyi"):
            return not is_generated(path)
        # A folder of specs that is moved gives no event for the specs in it.
        return not path.suffix and any(map(path.is_relative_to, named))

    # The first round waits for the watcher, so that no edit falls between the two.
    started = False
    for changes in watch(
        settings.root,
        *outside,
        watch_filter=matters,
        rust_timeout=_IDLE_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        if changes or not started:
            started = True
            yield

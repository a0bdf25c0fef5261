"""What earlier builds found, and whether it still holds.

An entry is trusted only while everything that it was derived from is the same: fsmgen
and the installed packages, the spec, its output, and the modules that it imports.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fsmgen.build.errors import Failure
from fsmgen.build.files import write_together
from fsmgen.build.settings import Settings
from fsmgen.diagnostics import Diagnostic, Note, Span

CACHE_FOLDER = ".fsmgen_cache"
MYPY_SETTINGS_FILES = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
_ENTRIES_FILE = "build.txt"
_MODULE_FORMS = (".py", ".pyi", "/__init__.py", "/__init__.pyi")


class Entry(NamedTuple):
    """One spec's last successful build. Texts are held as their digests."""

    inputs: str
    outputs: str
    draft: str
    warnings: Sequence[Diagnostic]
    imports: Sequence[str] = ()
    # None where the types were not checked.
    imports_stamp: str | None = None
    type_warnings: Sequence[Diagnostic] = ()


def digest(*texts: str | None) -> str:
    result = hashlib.sha256()
    for text in texts:
        data = b"" if text is None else text.encode(errors="surrogatepass")
        result.update(b"-" if text is None else b"%d:" % len(data))
        result.update(data)
    return result.hexdigest()


class Cache:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.root / CACHE_FOLDER
        self.entries: dict[str, Entry] = {}
        # Where mypy looked for modules. Reading its settings again would be slow.
        self.search_path: list[str] = []
        self._tools = digest(sys.version, *_tool_stamps())
        with suppress(OSError, ValueError):
            seal, body = (self.folder / _ENTRIES_FILE).read_text("ascii").split("\n")
            if seal == digest(self._tools, body):
                self.search_path, entries = json.loads(body)
                self.entries = {path: _entry(*each) for path, each in entries.items()}

    def save(self) -> None:
        body = json.dumps([self.search_path, self.entries], default=_as_list)
        # A build is still right where its results cannot be kept.
        with suppress(Failure):
            write_together(
                {self.folder / _ENTRIES_FILE: f"{digest(self._tools, body)}\n{body}"}
            )


class Imports:
    """The files, at this moment, that could supply each module."""

    def __init__(self, settings: Settings, search_path: Sequence[str]) -> None:
        self._folders = [*search_path, *sys.path]
        self._known: dict[str, list[Stamp]] = {}
        self._digests: dict[tuple[str, ...], str] = {}
        self._settings = [
            *search_path,
            str(settings.root),
            os.environ.get("MYPYPATH"),
            *map(str, _stamps(settings.root / name for name in MYPY_SETTINGS_FILES)),
        ]

    def stamp(self, modules: Iterable[str]) -> str:
        key = tuple(modules)
        if key not in self._digests:
            files = [self._files(module) for module in key]
            self._digests[key] = digest(*self._settings, repr(files))
        return self._digests[key]

    def changed_since(self, modules: Iterable[str], time_ns: int) -> bool:
        files = (file for module in modules for file in self._files(module))
        return any(file.changed_ns >= time_ns for file in files)

    def _files(self, module: str) -> list[Stamp]:
        if module not in self._known:
            name = module.replace(".", "/")
            stems = {os.path.abspath(f"{each or '.'}/{name}") for each in self._folders}
            files = (stem + form for stem in sorted(stems) for form in _MODULE_FORMS)
            self._known[module] = _stamps(files)
        return self._known[module]


class Stamp(NamedTuple):
    path: str
    size: int
    modified_ns: int
    changed_ns: int


def _stamps(paths: Iterable[str | Path]) -> list[Stamp]:
    """A stamp for each of the paths that exists."""
    stamps = []
    for path in paths:
        try:
            found = os.stat(path)
        except OSError:
            continue
        # Installers share files by hard links, and each new link counts as a change.
        changed = found.st_ctime_ns if found.st_nlink == 1 else found.st_mtime_ns
        stamps.append(Stamp(str(path), found.st_size, found.st_mtime_ns, changed))
    return stamps


def _tool_stamps() -> Iterator[str]:
    """fsmgen's own files; and the folders that change whenever a package is installed."""
    paths = [each for each in sys.path if each.endswith("-packages")]
    for folder, folders, files in os.walk(Path(__file__).parent.parent):
        folders[:] = [each for each in folders if each != "__pycache__"]
        paths += (f"{folder}/{file}" for file in files)
    return map(str, _stamps(sorted(paths)))


def _as_list(finding: Diagnostic) -> list[object]:
    return [getattr(finding, name) for name in finding.__match_args__]


def _entry(*values: Any) -> Entry:
    inputs, outputs, draft, warnings, imports, stamp, type_warnings = values
    warnings = [_finding(*each) for each in warnings]
    type_warnings = [_finding(*each) for each in type_warnings]
    return Entry(inputs, outputs, draft, warnings, imports, stamp, type_warnings)


def _finding(path: str, span: list[int], *rest: Any) -> Diagnostic:
    severity, code, message, hint, notes, replacement = rest
    notes = tuple(Note(Span(*place), text) for place, text in notes)
    return Diagnostic(
        path, Span(*span), severity, code, message, hint, notes, replacement
    )

"""One in-process run of `mypy --strict` over modules that exist only in memory."""

from __future__ import annotations

import gc
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mypy import build
from mypy.config_parser import parse_config_file
from mypy.errors import CompileError
from mypy.fscache import FileSystemCache
from mypy.modulefinder import BuildSource, get_search_dirs
from mypy.options import Options

from fsmgen.diagnostics import Span
from fsmgen.typecheck.subject import CannotCheck

_STRICT_FLAGS = """
    check_untyped_defs disallow_any_generics disallow_incomplete_defs
    disallow_subclassing_any disallow_untyped_calls disallow_untyped_decorators
    disallow_untyped_defs extra_checks strict_equality warn_redundant_casts
    warn_return_any warn_unused_ignores
    """.split()

# No file has such a path, so mypy caches nothing of a draft that may never be written.
_IN_MEMORY = "<fsmgen>"
# mypy takes a lone `*` for a module's name.
_EVERY_MODULE = "*.*"
_ACCEPTS_ANYTHING = "import typing\ndef __getattr__(name: str) -> typing.Any: ...\n"


class Environment(NamedTuple):
    search_path: Sequence[str]
    cache_folder: str
    # Files that are about to be removed.
    hidden: frozenset[str] = frozenset()


class Complaint(NamedTuple):
    """One of mypy's errors. The columns of `span` count UTF-8 bytes."""

    file: str
    span: Span
    code: str
    message: str
    notes: str


class Run(NamedTuple):
    result: build.BuildResult
    # By module. Only the given modules have complaints; any module can be unreadable.
    complaints: dict[str, list[Complaint]]
    unreadable: dict[str, Complaint]


class _Files(FileSystemCache):
    def __init__(self, hidden: frozenset[str] = frozenset()) -> None:
        super().__init__()
        self._hidden = hidden

    def stat_or_none(self, path: str) -> os.stat_result | None:
        found = super().stat_or_none(path)
        if found is None or path in self._hidden:
            return None
        # mypy compares whole seconds, and would miss a quick edit that keeps the size.
        return os.stat_result((*found[:8], found.st_ctime_ns // 1000, found[9]))


def configured_path(settings_files: Sequence[Path]) -> list[Path]:
    """`mypy_path` from the first file with settings for mypy: all that is used of them."""
    for file in filter(Path.is_file, settings_files):
        options, ignored = Options(), io.StringIO()
        parse_config_file(options, lambda: None, str(file), ignored, ignored)
        if options.config_file:
            return [file.parent / folder for folder in options.mypy_path]
    return []


def run_mypy(
    texts: Mapping[str, str], environment: Environment, tick: Callable[[], None]
) -> Run:
    """Check `texts`, by module name. `tick` is called as each one is finished."""
    unreadable: dict[str, Complaint] = {}
    while True:
        # A syntax error stops mypy, so it runs again with that module left open.
        texts = {**texts, **dict.fromkeys(unreadable, _ACCEPTS_ANYTHING)}
        lines: list[str] = []
        try:
            result = _build(texts, environment, lines, tick)
        except CompileError as error:
            module, found = error.module_with_blocker, _complaints(lines)
            own = [each for each in found if module and _is_file_of(each.file, module)]
            if not module or not own or module in unreadable:
                reasons = [each.message for each in found] or lines
                raise CannotCheck(" ".join(reasons)) from None
            unreadable[module] = next((c for c in own if c.code == "syntax"), own[-1])
            continue
        complaints: dict[str, list[Complaint]] = {module: [] for module in texts}
        modules = {_path_of(module): module for module in texts}
        for complaint in _complaints(lines):
            if complaint.file in modules:
                complaints[modules[complaint.file]].append(complaint)
        return Run(result, complaints, unreadable)


def _build(
    texts: Mapping[str, str],
    environment: Environment,
    lines: list[str],
    tick: Callable[[], None],
) -> build.BuildResult:
    sources = [BuildSource(_path_of(name), name, text) for name, text in texts.items()]
    waiting = {source.path for source in sources}

    def collect(file: str | None, messages: list[str], serious: bool) -> None:
        lines.extend(messages)
        if file in waiting:
            waiting.remove(file)
            tick()

    sources += _unwritten_packages(texts, environment.search_path)
    get_search_dirs.cache_clear()
    thresholds, output = gc.get_threshold(), io.StringIO()
    try:
        return build.build(
            sources,
            _options(texts, environment),
            alt_lib_path=environment.search_path[0],
            flush_errors=collect,
            fscache=_Files(environment.hidden),
            stdout=output,
            stderr=output,
        )
    except (SystemExit, RecursionError):
        raise CannotCheck(f"it crashed. {output.getvalue()}".strip()) from None
    finally:
        gc.set_threshold(*thresholds)


def _options(texts: Mapping[str, str], environment: Environment) -> Options:
    options = Options()
    for flag in _STRICT_FLAGS:
        setattr(options, flag, True)
    options.implicit_reexport = False
    options.mypy_path = list(environment.search_path[1:])
    options.cache_dir = environment.cache_folder
    # Errors inside imported modules are for the project's own mypy run to report.
    options.follow_imports = "silent"
    options.follow_untyped_imports = True
    # The checks that follow read the type of each expression.
    options.export_types = options.preserve_asts = True
    # Trees are still kept, but mypy may skip the function bodies of imported modules.
    options.per_module_options = {_EVERY_MODULE: {"preserve_asts": False}}
    for module, text in texts.items():
        # The native parser is quicker, but its columns are wrong after other text.
        options.per_module_options[module] = {
            "native_parser": text.isascii(),
            "preserve_asts": True,
        }
    options.output = "json"
    options.show_column_numbers = options.show_error_end = True
    return options


def _unwritten_packages(
    texts: Mapping[str, str], search_path: Sequence[str]
) -> list[BuildSource]:
    packages = {
        tuple(parts[:end])
        for parts in (name.split(".") for name in texts)
        for end in range(1, len(parts))
    }
    return [
        BuildSource(os.path.join(_IN_MEMORY, *parts, "__init__.py"), name, "\n")
        for parts in sorted(packages)
        if (name := ".".join(parts)) not in texts
        and not any(Path(folder, *parts).is_dir() for folder in search_path)
    ]


def _path_of(module: str) -> str:
    return os.path.join(_IN_MEMORY, f"{module}.py")


def _is_file_of(file: str, module: str) -> bool:
    dotted = os.path.splitext(file)[0].replace(os.sep, ".").removesuffix(".__init__")
    return f".{dotted}".endswith(f".{module}")


def _complaints(lines: Sequence[str]) -> list[Complaint]:
    entries = [json.loads(line) for line in lines if line.startswith("{")]
    return [
        Complaint(
            each["file"],
            Span(each["line"], each["column"], each["end_line"], each["end_column"]),
            each["code"] or "misc",
            each["message"],
            each["hint"] or "",
        )
        for each in entries
        if each["severity"] == "error"
    ]

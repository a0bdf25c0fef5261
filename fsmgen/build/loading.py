"""Compile a spec and execute it in memory, for the tools that run machines."""

from __future__ import annotations

import importlib
import itertools
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from fsmgen.build.errors import Failure
from fsmgen.build.files import absolute, parts_below, read_text
from fsmgen.build.naming import module_parts
from fsmgen.build.settings import Settings, find_root, load_settings
from fsmgen.compiler import Compilation, compile_spec
from fsmgen.diagnostics import Diagnostic, Span

_PREFIX = "_fsmgen_in_memory_"
_serial_numbers = itertools.count()


@dataclass(frozen=True)
class LoadedSpec:
    module: ModuleType
    compilation: Compilation

    def origin_of(self, error: BaseException) -> Span | None:
        """The innermost place in the spec that `error` passed through."""
        draft = self.compilation.draft
        assert draft
        lines = draft.text.encode().split(b"\n")
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename == _file_name(self.module) and frame.lineno:
                line = lines[frame.lineno - 1]
                start = len(line[: frame.colno or 0].decode())
                end = len(line[: frame.end_colno].decode(errors="ignore"))
                span = draft.origin_of(Span(frame.lineno, start, frame.lineno, end))
                if span:
                    return span
        return None


def load_spec(path: Path) -> LoadedSpec:
    """The project's modules get this same module when they import the built one."""
    settings = load_settings(find_root([path]))
    spec = absolute(path)
    names = parts_below(settings.specs, spec)
    name = settings.package + module_parts(names) if names else ()
    return _load(read_text(path), settings.relative(spec), settings, name, True)


def load_text(text: str, path: str = "spec.fsm", *, inline: bool = True) -> LoadedSpec:
    return _load(text, path, load_settings(), (), inline)


def make_importable(settings: Settings) -> None:
    """Put the project's own modules on the import path."""
    roots = [str(root) for root in settings.import_roots if root.is_dir()]
    sys.path[:0] = [root for root in roots if root not in sys.path]


def _load(
    text: str, path: str, settings: Settings, name: tuple[str, ...], inline: bool
) -> LoadedSpec:
    compilation = compile_spec(text, path, inline=inline)
    if compilation.draft is None or compilation.spec is None:
        raise Failure(compilation.diagnostics, text)
    make_importable(settings)
    # msgspec resolves annotations through sys.modules, so no two may share a name.
    module = ModuleType(f"{_PREFIX}{next(_serial_numbers)}")
    sys.modules[module.__name__] = module
    loaded = LoadedSpec(module, compilation)
    code = compile(
        compilation.draft.text, _file_name(module), "exec", dont_inherit=True
    )
    try:
        if name:
            _register(module, name)
        exec(code, vars(module))
    except Exception as error:
        for key in [key for key, each in sys.modules.items() if each is module]:
            del sys.modules[key]
        span = loaded.origin_of(error) or compilation.spec.header.span
        message = f"loading the machine raised {type(error).__name__}: {error}"
        finding = Diagnostic(path, span, "error", "load", message)
        raise Failure([finding], text) from error
    return loaded


def _register(module: ModuleType, parts: tuple[str, ...]) -> None:
    """Make `module` importable by this name, unless a real import has taken it."""
    present = sys.modules.get(".".join(parts))
    if present and not present.__name__.startswith(_PREFIX):
        return
    sys.modules[".".join(parts)] = module
    if len(parts) > 1:
        setattr(_package(parts[:-1]), parts[-1], module)


def _package(parts: tuple[str, ...]) -> ModuleType:
    """The real package, or an empty one where nothing has been built yet."""
    name = ".".join(parts)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    package = ModuleType(name)
    package.__path__ = []
    _register(package, parts)
    return package


def _file_name(module: ModuleType) -> str:
    return f"<{module.__name__}>"

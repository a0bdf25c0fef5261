"""Where a project is, and what `[tool.fsmgen]` in its pyproject.toml says."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fsmgen.build.errors import Failure
from fsmgen.build.files import absolute, parts_below, read_text, shown
from fsmgen.diagnostics import closest

SETTINGS_FILE = "pyproject.toml"
DEFAULT_SPECS = "specs"
DEFAULT_OUT = "generated"
DIAGRAM_SUFFIXES = {"mermaid": ".mmd", "dot": ".dot"}
_KEYS = ("specs", "out", "diagrams", "typecheck")


class Settings(NamedTuple):
    """Every path is absolute."""

    root: Path
    specs: Path
    out: Path
    diagrams: tuple[str, ...] = ()
    typecheck: bool = True

    @property
    def import_roots(self) -> list[Path]:
        """The folders that hold the modules which a spec may import."""
        return [self.root, self.root / "src"]

    @property
    def package(self) -> tuple[str, ...]:
        """The dotted name, in parts, by which the project imports `out`."""
        for root in reversed(self.import_roots):
            parts = parts_below(root, self.out)
            if parts is not None and all(part.isidentifier() for part in parts):
                return parts
        return (self.out.name,) if self.out.name.isidentifier() else ()

    def relative(self, path: Path) -> str:
        """`path` as findings and generated headers show it."""
        parts = parts_below(self.root, path)
        return "/".join(parts or Path(os.path.relpath(path, self.root)).parts)


def find_root(paths: Sequence[Path] = ()) -> Path:
    """The one project that holds all of `paths`, else that of the working folder."""
    roots = {_project_around(absolute(path)) for path in paths}
    named = roots.pop() if len(roots) == 1 else None
    return named or _project_around(Path.cwd()) or Path.cwd()


def _project_around(path: Path) -> Path | None:
    folders = [path, *path.parents]
    for folder in folders:
        if os.path.isfile(folder / SETTINGS_FILE):
            return folder
    return next((each.parent for each in folders if each.name == DEFAULT_SPECS), None)


def load_settings(root: Path | None = None) -> Settings:
    root = absolute(root) if root else find_root()
    file = root / SETTINGS_FILE
    table = read_table(file) or {}

    def refuse(key: str, expected: str) -> Failure:
        return Failure(f"{shown(file)}: `{key}` in [tool.fsmgen] must be {expected}")

    def folder(key: str, default: str) -> Path:
        value = table.get(key, default)
        if not isinstance(value, str) or not value.strip() or not value.isprintable():
            raise refuse(key, f'a folder\'s path, such as "{default}"')
        return absolute(root / value)

    for key in table:
        if key not in _KEYS:
            match = closest(key, _KEYS)
            known = f"the settings are {', '.join(_KEYS)}"
            raise Failure(
                f"{shown(file)}: unknown setting `{key}` in [tool.fsmgen]",
                hint=f"did you mean `{match}`?" if match else known,
            )
    diagrams = table.get("diagrams", [])
    if isinstance(diagrams, str):
        diagrams = [diagrams]
    if not isinstance(diagrams, list) or any(
        str(each) not in DIAGRAM_SUFFIXES for each in diagrams
    ):
        raise refuse("diagrams", '"mermaid", "dot" or a list of them')
    typecheck = table.get("typecheck", True)
    if not isinstance(typecheck, bool):
        raise refuse("typecheck", "true or false")
    specs, out = folder("specs", DEFAULT_SPECS), folder("out", DEFAULT_OUT)
    return Settings(root, specs, out, tuple(diagrams), typecheck)


def read_table(file: Path) -> dict[str, object] | None:
    """`[tool.fsmgen]`, if the file exists and has one."""
    if not file.is_file():
        return None
    try:
        tools = tomllib.loads(read_text(file)).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        raise Failure(f"{shown(file)} is not valid TOML: {error}") from None
    except RecursionError:
        raise Failure(f"{shown(file)} is nested too deeply to read") from None
    table = tools.get("fsmgen") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise Failure(f"{shown(file)}: `tool.fsmgen` must be a table, [tool.fsmgen]")
    return table

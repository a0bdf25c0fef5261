"""The module that a spec's file name gives."""

from __future__ import annotations

import keyword
import re
import unicodedata
from pathlib import Path

from fsmgen.build.settings import Settings


def module_parts(spec: Path, folder: Path) -> tuple[str, ...]:
    """The module of `spec`, below the output package, as found below `folder`."""
    relative = spec.relative_to(folder)
    return tuple(map(_module_name, (*relative.parent.parts, relative.stem)))


def home_folder(spec: Path, settings: Settings, given: Path | None = None) -> Path:
    """The folder whose layout the output mirrors, when `given` led to `spec`."""
    if spec.is_relative_to(settings.specs):
        return settings.specs
    return given if given and given != spec else spec.parent


def _module_name(name: str) -> str:
    # Python looks for the normal form of the name that an import statement spells.
    name = re.sub(r"[-. ]", "_", unicodedata.normalize("NFKC", name))
    return f"{name}_" if keyword.iskeyword(name) else name

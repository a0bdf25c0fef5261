"""From the paths on a command line to spec files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from fsmgen.build.errors import WHOLE_FILE, Failure
from fsmgen.build.files import absolute, parts_below, shown
from fsmgen.build.naming import Unit, module_parts
from fsmgen.build.settings import Settings
from fsmgen.diagnostics import Diagnostic

SPEC_SUFFIX = ".fsm"
RECORD_SUFFIX = ".shapes.json"


def find_specs(paths: Sequence[Path], settings: Settings) -> list[Path]:
    """The specs in or at `paths`; with no paths, all of the project's."""
    return [unit.file for unit in find_units(paths, settings)]


def find_units(paths: Sequence[Path], settings: Settings) -> list[Unit]:
    if not paths and not settings.specs.is_dir():
        raise Failure(
            f"there is no folder {shown(settings.specs)} to find specs in",
            hint="run `fsmgen init`, name a spec, or set `specs` in [tool.fsmgen]",
        )
    units: dict[Path, Unit] = {}
    for given in map(absolute, paths or [settings.specs]):
        if given.is_dir():
            files, folder = _files_below(given, SPEC_SUFFIX), given
        elif not given.exists():
            raise Failure(f"there is no file or folder {shown(given)}")
        elif given.suffix.lower() != SPEC_SUFFIX:
            raise Failure(
                f"{shown(given)} is not a spec",
                hint=f"a spec's name ends in {SPEC_SUFFIX};"
                " `fsmgen import` converts other formats",
            )
        else:
            files, folder = iter([given]), given.parent
        for file in files:
            units.setdefault(file, _unit(file, folder, settings))
    return sorted(units.values(), key=lambda unit: unit.path)


def record_file(unit: Unit) -> Path:
    """The shapes that a versioned machine has stored. It is history, not output."""
    return unit.file.with_suffix(RECORD_SUFFIX)


def stray_records(units: Sequence[Unit], settings: Settings) -> Iterator[Diagnostic]:
    """A spec that was moved without its record would start a new one, unchecked."""
    found = set(_files_below(settings.specs, RECORD_SUFFIX))
    for file in found and found.difference(map(record_file, units)):
        yield Diagnostic(
            settings.relative(file),
            WHOLE_FILE,
            "warning",
            "stray-record",
            "this record of stored shapes has no spec",
            "move it along with its spec, or delete it if the machine is gone",
        )


def _unit(file: Path, folder: Path, settings: Settings) -> Unit:
    """A spec of the specs folder has one module, however the command reached it."""
    names = parts_below(settings.specs, file) or file.relative_to(folder).parts
    return Unit(file, settings.relative(file), module_parts(names))


def _files_below(
    folder: Path, suffix: str, above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Hidden names are passed over: editors keep their locks and backups there."""
    real = folder.resolve()
    if real in above:
        return
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in visible:
        if entry.is_dir():
            yield from _files_below(folder / entry.name, suffix, (*above, real))
        elif entry.name.lower().endswith(suffix):
            yield folder / entry.name

"""What a build has to do, found without loading the compiler."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fsmgen.build import outputs
from fsmgen.build.cache import Cache, Entry, Imports, digest
from fsmgen.build.discovery import find_units, record_file, stray_records
from fsmgen.build.errors import Failure, file_error
from fsmgen.build.files import read_text
from fsmgen.build.naming import Unit, name_errors
from fsmgen.build.settings import Settings


class Job(NamedTuple):
    """A spec as it was read. `entry` is None unless the output is as it was left."""

    unit: Unit
    text: str
    record: str | None
    files: list[Path]
    entry: Entry | None

    def module_for(self, draft_digest: str) -> str | None:
        """The module on disk, if formatting this draft is known to give it."""
        if self.entry and self.entry.draft == draft_digest:
            return outputs.current_text(self.files[0])
        return None


class Survey:
    def __init__(self, settings: Settings, paths: Sequence[Path]) -> None:
        self.settings = settings
        self._package = settings.package
        self.cache = Cache(settings)
        # git removes the folder along with the last spec, whose module is then left over.
        emptied = not (paths or settings.specs.exists())
        emptied = emptied and bool(outputs.leftovers([], [], settings))
        self.units = [] if emptied else find_units(paths, settings)
        self.sources: dict[str, str] = {}
        has_folder = settings.specs.is_dir()
        others = find_units([], settings) if paths and has_folder else []
        self.findings = list(name_errors(self.units, others, self._package))
        misnamed = {finding.path for finding in self.findings}
        if has_folder:
            self.findings += stray_records(others or self.units, settings)
        jobs = [self._read(unit) for unit in self.units]
        self.removals = outputs.leftovers(self.units, paths, settings)
        self.missing_packages = [
            folder / outputs.PACKAGE_FILE
            for folder in sorted(outputs.package_folders(self.units, settings))
            if not os.path.lexists(folder / outputs.PACKAGE_FILE)
        ]
        usable = [job for job in jobs if job and job.unit.path not in misnamed]
        self.stale = self._stale(usable)
        stale = {job.unit.path for job in self.stale}
        built = {unit.path for unit in self.units}
        for job in usable:
            if job.unit.path in stale:
                self.findings += outputs.obstacles(job.unit, settings, built)
            elif job.entry:
                self.findings += job.entry.warnings
                self.findings += job.entry.type_warnings if settings.typecheck else ()

    @property
    def has_work(self) -> bool:
        return bool(self.stale or self.removals or self.missing_packages)

    def inputs_digest(self, unit: Unit, text: str, record: str | None) -> str:
        module = ".".join(self._package + unit.parts)
        return digest(text, record, module, *self.settings.diagrams)

    def _read(self, unit: Unit) -> Job | None:
        try:
            text = self.sources[unit.path] = read_text(unit.file)
        except Failure as failure:
            found = failure.diagnostics or [file_error("", "unreadable", str(failure))]
            self.findings += [replace(each, path=unit.path) for each in found]
            return None
        files = outputs.output_files(unit, self.settings)
        entry = self.cache.entries.get(unit.path)
        if entry and entry.outputs != digest(*map(outputs.current_text, files)):
            entry = None
        record = outputs.current_text(record_file(unit))
        return Job(unit, text, record, files, entry)

    def _stale(self, jobs: Sequence[Job]) -> list[Job]:
        imports = Imports(self.settings, self.cache.search_path)
        changed = {
            job.unit.path: job.files[0]
            for job in jobs
            if job.entry is None
            or job.entry.inputs != self.inputs_digest(job.unit, job.text, job.record)
        }
        # A spec may import, directly or not, a module that this build will change.
        changing = {
            ".".join(self._package + relative.with_suffix("").parts)
            for file in (*changed.values(), *self.removals)
            if (relative := file.relative_to(self.settings.out)).suffix == ".py"
        }

        def types_hold(entry: Entry | None) -> bool:
            return (
                entry is not None
                and changing.isdisjoint(entry.imports)
                and entry.imports_stamp == imports.stamp(entry.imports)
            )

        return [
            job
            for job in jobs
            if job.unit.path in changed
            or (self.settings.typecheck and not types_hold(job.entry))
        ]

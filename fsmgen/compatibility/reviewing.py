"""Holds a machine against its record, and brings the record up to date.

Only the latest recorded version is compared. Each earlier one either loads as the next,
or has an upgrade, which must then stay.
"""

from __future__ import annotations

from pathlib import PurePath

from fsmgen.compatibility.comparison import Comparison
from fsmgen.compatibility.layout import Layout
from fsmgen.compatibility.record import FORMAT, Record, Shape, read, write
from fsmgen.compatibility.timers import all_moved_timers
from fsmgen.diagnostics import Report
from fsmgen.emit.literals import string
from fsmgen.model.machine import Machine


def review(machine: Machine, previous: str | None, report: Report) -> str:
    """The record's new text. If `report` gets an error, it is not to be written."""
    file = PurePath(report.path).with_suffix(".shapes.json").name
    record = Record(FORMAT, machine.name, {})
    if previous is not None:
        try:
            record = read(previous)
        except ValueError as error:
            message = f"{file} cannot be read: {error}"
            hint = "restore it from version control, or update fsmgen if it is newer"
            report.error(machine.span, "bad-record", message, hint)
            return previous
        if record.versions and (mismatch := _mismatch(machine, record, file)):
            report.error(machine.span, "stranded", *mismatch)
            return previous
    if machine.version is None:
        return write(record)
    record.machine = machine.name
    layout = Layout(machine)
    if record.versions:
        _compare(record, layout, file, report)
    record.versions[machine.version] = layout.shape
    _keep_upgrades(machine, record, file, report)
    return write(record)


def timer_table(record: str) -> str:
    """The lines that tell a store which timers each upgrade moves; often none."""
    rows = [
        f"    {version}: {{"
        + ", ".join(
            f"{string(old)}: {new and string(new)}"
            for old, new in shape.moved_timers.items()
        )
        + "},\n"
        for version, shape in sorted(read(record).versions.items())
        if shape.moved_timers
    ]
    head = "\n# What became of each older version's timers.\n"
    head += "_MOVED_TIMERS: dict[int, dict[str, str | None]] = {\n"
    return f"{head}{''.join(rows)}}}\n" if rows else ""


def _mismatch(machine: Machine, record: Record, file: str) -> tuple[str, str] | None:
    latest = max(record.versions)
    header = f"`machine {record.machine} version {latest}`"
    afresh = f"write {header}; or, if no instance is stored anywhere, delete {file}"
    if record.machine != machine.name:
        return f"instances are stored under the name `{record.machine}`", afresh
    if machine.version is None:
        return f"the machine has no version, but {file} records {latest}", afresh
    if machine.version < latest:
        return (
            f"version {machine.version} is older than the recorded version {latest}",
            f"write {header}; or, if that never ran, remove it from {file}",
        )
    return None


def _compare(record: Record, layout: Layout, file: str, report: Report) -> None:
    machine, latest = layout.machine, max(record.versions)
    old = record.versions[latest]
    comparison = Comparison(old, layout)
    if not comparison.breaks:
        _warn_of_new_work(old, layout, report)
    if latest in machine.upgrades:
        old.moved_timers = all_moved_timers(old, layout.shape)
        return
    upgrade = f"add `upgrade from {latest} with FUNCTION`"
    if machine.version == latest:
        upgrade = (
            f"write `version {latest + 1}` and {upgrade}; or, if version {latest} never"
            f" ran, remove it from {file}"
        )
    for each in comparison.breaks:
        report.error(
            each.span, "stranded", each.message, f"{each.remedy}; or {upgrade}"
        )


def _warn_of_new_work(old: Shape, layout: Layout, report: Report) -> None:
    """Timers and tasks start on entry, which stored instances are past."""
    for name, state in layout.shape.states.items():
        before = old.states.get(name)
        if before and (
            len(state.timers) > len(before.timers) or {*state.runs} - {*before.runs}
        ):
            report.warning(
                layout.states[name].span,
                "new-work",
                f"instances that are already in `{name}` lack its new timer or task",
                "after the deploy, `fsmgen upgrade` starts it for them",
            )


def _keep_upgrades(machine: Machine, record: Record, file: str, report: Report) -> None:
    for version, shape in record.versions.items():
        if version in machine.upgrades:
            shape.upgraded = True
        elif shape.upgraded:
            report.error(
                machine.span,
                "stranded",
                f"instances of version {version} need an upgrade, but it is gone",
                f"put `upgrade from {version}` back; or, once none is stored anywhere,"
                f" remove version {version} from {file}",
            )

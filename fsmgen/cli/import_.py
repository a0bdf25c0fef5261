"""`fsmgen import`: turn a file of another format into a spec."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from fsmgen.build.errors import Failure, UsageError
from fsmgen.build.files import MAX_FILE_BYTES, read_text, shown, write_atomically
from fsmgen.cli.rendering import print_findings
from fsmgen.diagnostics import Report, harmless

EXAMPLE = "fsmgen import door.scxml -o specs/door.fsm --event error.jammed"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="SCXML (.scxml, .xml) or Agent Service YAML (.yaml, .yml)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="SPEC",
        help="the spec to write (default: standard output)",
    )
    parser.add_argument(
        "--event",
        action="append",
        default=[],
        type=_event_name,
        metavar="NAME",
        help="declare an outside event that an SCXML file matches only by prefix or"
        " wildcard, or not at all; may be repeated",
    )
    parser.add_argument(
        "--force", action="store_true", help="replace SPEC even if it differs"
    )


def run(args: argparse.Namespace) -> int:
    report = Report(shown(args.file))
    suffix = args.file.suffix.lower()
    if suffix in (".scxml", ".xml"):
        from fsmgen.importers.scxml import import_scxml

        data = _read_bytes(args.file)
        source = data.decode(errors="replace")
        spec = import_scxml(data, report, args.event)
    elif suffix in (".yaml", ".yml"):
        from fsmgen.importers.agent_service import import_agent_service

        if args.event:
            raise UsageError("`--event` is for SCXML files only")
        source = read_text(args.file)
        spec = import_agent_service(source, report)
    else:
        raise UsageError(
            f"cannot tell the format of {report.path}",
            hint="its name must end in .scxml, .xml, .yaml or .yml",
        )
    print_findings(report.diagnostics, source)
    if spec is None:
        return 1
    if args.output is None:
        # A spec is UTF-8, whatever the locale.
        sys.stdout.buffer.write(spec.encode())
    else:
        _save(spec, args.output, force=args.force)
    return 0


def _event_name(text: str) -> str:
    if text.split() != [text] or "*" in text or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is not the name of one event")
    return text


def _read_bytes(path: Path) -> bytes:
    """XML says its own encoding, so its parser gets the bytes."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise Failure(f"cannot read {shown(path)}: {error.strerror}") from None


def _save(spec: str, path: Path, *, force: bool) -> None:
    if path.exists() and not force and read_text(path) not in ("", spec):
        raise Failure(
            f"{shown(path)} already exists, and differs",
            hint="choose another name, or pass `--force` to replace it",
        )
    write_atomically(path, spec)
    print(f"wrote {harmless(shown(path))}")

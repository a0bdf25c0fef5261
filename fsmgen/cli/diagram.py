"""`fsmgen diagram`: draw a spec."""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

from fsmgen.build.errors import Failure, UsageError
from fsmgen.build.files import read_text, shown, write_atomically
from fsmgen.compiler import analyse
from fsmgen.diagrams import NOTATIONS, render

EXAMPLE = "fsmgen diagram specs/order.fsm -o order.svg"

_BY_SUFFIX = {".dot": "dot", ".gv": "dot", ".svg": "svg"}
# Mermaid's default `maxTextSize`, which a diagram cannot raise for itself.
_MERMAID_CHARACTERS = 50_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="the spec to draw")
    parser.add_argument(
        "--format",
        choices=[*NOTATIONS, "svg"],
        help="svg needs Graphviz (default: by the name of FILE, else mermaid)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write to this file instead of standard output",
    )


def run(args: argparse.Namespace) -> int:
    output: Path | None = args.output
    suffix = output.suffix.lower() if output else ""
    if suffix == ".fsm":
        raise UsageError(
            f"{args.output} is a spec's name; a diagram will not replace it"
        )
    if suffix in (".png", ".pdf", ".jpg", ".jpeg"):
        hint = f"fsmgen diagram SPEC --format dot | dot -T{suffix[1:]} -o FILE"
        raise UsageError(f"fsmgen does not write {suffix} files", hint=hint)
    notation = args.format or _BY_SUFFIX.get(suffix, "mermaid")
    text = read_text(args.spec)
    analysis = analyse(text, shown(args.spec))
    if analysis.failed or analysis.machine is None:
        raise Failure(analysis.diagnostics, text)
    if notation == "svg":
        diagram = _graphviz(render(analysis.machine, "dot"))
    else:
        diagram = render(analysis.machine, notation)
    if notation == "mermaid" and len(diagram) > _MERMAID_CHARACTERS:
        print(
            f"fsmgen: warning: Mermaid refuses more than {_MERMAID_CHARACTERS:,}"
            " characters unless `maxTextSize` is raised; `--format svg` has no limit",
            file=sys.stderr,
        )
    if output:
        write_atomically(output, diagram)
    else:
        # Both notations, and SVG, are UTF-8 whatever the terminal's encoding.
        sys.stdout.buffer.write(diagram.encode())
    return 0


def _graphviz(source: str) -> str:
    try:
        drawn = subprocess.run(
            ["dot", "-Tsvg"], input=source, capture_output=True, encoding="utf-8"
        )
    except FileNotFoundError:
        raise Failure(
            "SVG needs Graphviz, but there is no `dot` on the PATH",
            hint="install Graphviz, or use `--format mermaid`, which needs nothing",
        ) from None
    if drawn.returncode:
        raise Failure(f"Graphviz could not draw this: {drawn.stderr.strip()}")
    return drawn.stdout

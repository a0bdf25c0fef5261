"""What `build` and `check` have in common: their arguments, and their report."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from fsmgen.build.files import absolute, shown
from fsmgen.build.project import Outcome
from fsmgen.build.settings import Settings, find_root, load_settings
from fsmgen.cli.arguments import add_paths_argument
from fsmgen.cli.rendering import as_json, counted, print_findings
from fsmgen.diagnostics import harmless


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths_argument(parser)
    parser.add_argument(
        "--no-typecheck", action="store_true", help="do not run mypy over the code"
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="json prints the findings as one array on standard output",
    )


def settings_for(args: argparse.Namespace, out: Path | None = None) -> Settings:
    settings = load_settings(find_root(args.paths))
    return settings._replace(
        out=absolute(out) if out else settings.out,
        typecheck=settings.typecheck and not args.no_typecheck,
    )


def report(
    outcome: Outcome, settings: Settings, args: argparse.Namespace, success: str
) -> int:
    """Show the findings and a last line, and give the exit status."""
    findings = outcome.findings
    if not Path.cwd().is_relative_to(settings.root):
        # From outside, a path within the project would lead nowhere.
        findings = [replace(f, path=shown(settings.root / f.path)) for f in findings]
    errors, warnings = outcome.count_of("error"), outcome.count_of("warning")
    if args.format == "json":
        print(as_json(findings))
    else:
        for finding, original in zip(findings, outcome.findings, strict=True):
            print_findings([finding], outcome.sources.get(original.path))
        parts = [counted(errors, "error") if errors else success]
        parts += [counted(warnings, "warning")] if warnings else []
        print(harmless(", ".join(parts)), file=sys.stderr)
    return 1 if errors or (warnings and args.strict) else 0

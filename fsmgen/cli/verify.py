"""`fsmgen verify`: prove or refute a spec's checks."""

import argparse
import math
import shlex
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import groupby
from pathlib import Path

from fsmgen.build.files import read_text, shown
from fsmgen.build.loading import LoadedSpec, load_spec
from fsmgen.cli.rendering import (
    counted,
    painted,
    print_findings,
    wants_colour,
)
from fsmgen.diagnostics import harmless
from fsmgen.simulator.json_lines import replay, to_line
from fsmgen.simulator.views import duration
from fsmgen.verify import TIME_LIMIT, Trace, Verdict, verify
from fsmgen.verify.budget import Progress

EXAMPLE = "fsmgen verify specs/fetcher.fsm --trace broken.jsonl"

_STYLES = {"proved": "1;32", "violated": "1;31", "unknown": "1;33"}
# A longer trace is shown with its middle left out.
_MOST_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument(
        "--trace",
        type=Path,
        metavar="FILE",
        help="save a violation's trace, as input for `fsmgen run --json`; "
        "further ones go to FILE with -2, -3 and so on before its suffix",
    )
    parser.add_argument(
        "--time-limit",
        type=_seconds,
        default=TIME_LIMIT,
        metavar="SECONDS",
        help="what is not settled by then is unknown (default: %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    spec = shown(args.spec)
    # Standard output is for the verdicts, whatever the spec's imports print.
    with redirect_stdout(sys.stderr), _progress() as progress:
        loaded = load_spec(args.spec)
        found = verify(loaded, path=spec, time_limit=args.time_limit, progress=progress)
    warnings = [*loaded.compilation.diagnostics, *found.unreachable]
    print_findings(sorted(warnings, key=lambda e: e.span), read_text(args.spec))
    files = _numbered(args.trace)
    for verdict in found.verdicts:
        print(_headline(verdict), flush=True)
        if verdict.trace:
            place = f"{spec}:{verdict.span.line}:{verdict.span.column + 1}"
            rows = [f"{place}: error: {verdict.reason}", *_rows(loaded, verdict.trace)]
            if file := next(files, None):
                rows.append(_saved(verdict.trace, file, spec))
            print(*map(harmless, rows), sep="\n", end="\n\n", file=sys.stderr)
    if not found.unreachable_is_known:
        print(
            "it is not known whether any state or transition is unreachable",
            file=sys.stderr,
        )
    if not found.verdicts:
        print(f"{harmless(spec)} has no `check` to verify", file=sys.stderr)
    return 0 if found.proved else 1


def _headline(verdict: Verdict) -> str:
    status = f"{verdict.status:<8}"
    if wants_colour(sys.stdout):
        status = painted(status, _STYLES[verdict.status])
    text = f"{verdict.check}: {verdict.reason}" if verdict.reason else verdict.check
    if trace := verdict.trace:
        steps = [_call({"event": "start", **trace.context})] if trace.context else []
        for step, same in groupby(map(_call, trace.inputs)):
            count = len(list(same))
            steps += [step] * count if count < 4 else [f"{step} {count:,} times"]
        text += f" after {', '.join(_abridged(steps))}" if steps else " at the start"
    return f"{status} {harmless(text)}"


def _call(line: Mapping[str, object]) -> str:
    if "event" not in line:
        return f"waiting {duration(float(str(line['advance'])))}"
    values = [f"{key}={to_line(each)}" for key, each in line.items() if key != "event"]
    return f"{line['event']}({', '.join(values)})" if values else str(line["event"])


def _rows(loaded: LoadedSpec, trace: Trace) -> list[str]:
    """Each input, and where it leaves the machine."""
    with redirect_stdout(sys.stderr):
        answers = list(replay(loaded.module, trace.inputs, trace.context))
    inputs = ["start", *map(to_line, trace.inputs)]
    width = min(max(map(len, inputs)), 48)
    rows = []
    for given, answer in zip(inputs, answers, strict=True):
        data = (f"{key}={to_line(each)}" for key, each in answer["context"].items())
        outcome = answer.get("error") or " ".join([", ".join(answer["active"]), *data])
        rows.append(f"{given:<{width}}  -> {outcome}")
    return [f"  {each}" for each in _abridged(rows)]


def _abridged(items: list[str]) -> list[str]:
    if len(items) <= _MOST_SHOWN:
        return items
    half = _MOST_SHOWN // 2
    omitted = counted(len(items) - 2 * half, "more step")
    return [*items[:half], f"({omitted})", *items[-half:]]


def _saved(trace: Trace, file: Path, spec: str) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes("".join(f"{to_line(each)}\n" for each in trace.inputs).encode())
    command = ["fsmgen", "run", spec, "--json"]
    command += ["--context", to_line(trace.context)] if trace.context else []
    return f"  replay: {shlex.join(command)} < {shlex.quote(str(file))}"


def _numbered(file: Path | None) -> Iterator[Path]:
    number = 1
    while file:
        yield file.with_stem(f"{file.stem}-{number}") if number > 1 else file
        number += 1


@contextmanager
def _progress() -> Iterator[Progress]:
    """A line that a terminal rewrites, and that a log gets now and then."""
    live = sys.stderr.isatty()
    began = time.monotonic()
    due, most = began + 1, 0

    def show(states: int) -> None:
        nonlocal due, most
        most = max(most, states)
        if (now := time.monotonic()) >= due:
            due = now + (0.1 if live else min(now - began, 10))
            text = f"verifying: {most:,} states explored in {now - began:.0f}s"
            print(text, end="\r" if live else "\n", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if live:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(text)) < math.inf:
            return seconds
    raise argparse.ArgumentTypeError("expected a number of seconds above zero")

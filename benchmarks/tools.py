"""The language server beside lark's bare parse, and how the tools' costs grow.

The server is a process of its own, spoken to over stdio; its time is the CPU time of
both sides from an edit to the answer. A command's growth is timed in this process, so
that start-up does not hide it.
Give `edit`, or names of shapes, to measure only those.
"""

import contextlib
import io
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from build import ring
from harness import Results, best_times, cpu_time
from lark import Lark
from scxml_shapes import CHARTS
from spec_shapes import SHAPES

from fsmgen.cli.main import main as fsmgen

ROOT = Path(__file__).parents[1]
Runs = dict[str, Callable[[], object]]
COMMANDS = {".fsm": ["diagram", "diagram --format dot", "fmt"], ".scxml": ["import"]}


def peak_megabytes(process_status: str) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", process_status)[1]) / 1024


class Session:
    """An editor with one open spec, which it edits before each request."""

    def __init__(self) -> None:
        command = [sys.executable, "-m", "fsmgen", "lsp"]
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        self.numbers = itertools.count(1)
        self.exchange("initialize", {"capabilities": {}}, id=0)
        self.document = {"uri": "untitled:spec"}
        opened = {**self.document, "languageId": "fsm", "version": 0, "text": ""}
        self.exchange("textDocument/didOpen", {"textDocument": opened})

    def cpu_time(self) -> float:
        """Of both processes. Linux derives the id of a clock from its process's."""
        return time.process_time() + time.clock_gettime(~self.server.pid << 3 | 2)

    def exchange(self, method: str, params: object, **more: int) -> Any:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | more)
        self.server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.server.stdin.flush()
        length, *_ = iter(self.server.stdout.readline, b"\r\n")
        reply = json.loads(self.server.stdout.read(int(length.split()[1])))
        return reply["result" if more else "params"]

    def edit(self, text: str, *, broken: bool = False) -> None:
        number = next(self.numbers)
        change = {
            "textDocument": {**self.document, "version": number},
            "contentChanges": [{"text": f"{text}# {number}\n"}],
        }
        found = self.exchange("textDocument/didChange", change)["diagnostics"]
        assert any(each["severity"] == 1 for each in found) == broken, found[:3]

    def ask(self, text: str, method: str, offset: int, **more: object) -> None:
        self.edit(text)
        lines = text[:offset].split("\n")
        position = {"line": len(lines) - 1, "character": len(lines[-1])}
        params = {"textDocument": self.document, "position": position, **more}
        assert self.exchange(f"textDocument/{method}", params, id=next(self.numbers))

    def close(self) -> None:
        self.server.communicate()


def after_an_edit(results: Results, session: Session) -> None:
    grammar = (ROOT / "grammar/fsm.lark").read_text(encoding="utf-8")
    lark = Lark(grammar, parser="lalr", start="spec")
    specs = {
        "200 states, guarded": ring(200),
        "200 states": SHAPES["states"][0](200),
        "200 states, with timers": SHAPES["timers"][0](200),
        "200 states, with history": SHAPES["history"][0](200),
        "200 states in a region": SHAPES["states in a region"][0](200),
        "200 states, eventless": SHAPES["eventless chain"][0](200),
    }
    for case, text in specs.items():
        before, _, after = text.rpartition("-> S")
        edits = {
            "diagnostics": partial(session.edit, text),
            "diagnostics, with a typo": partial(
                session.edit, f"{before}-> Sx{after}", broken=True
            ),
            "diagnostics, half written": partial(
                session.edit, f"{before}->\n", broken=True
            ),
            "diagnostics, a declaration renamed": partial(
                session.edit, re.sub(r"state S[01]\b", r"\g<0>x", text), broken=True
            ),
        }
        times = best_times(
            {"lark's bare parse": partial(lark.parse, text), **edits},
            rounds=9,
            clock=session.cpu_time,
        )
        results.figures(case, times, "ms")
        worst = max(times[each] for each in edits) / times["lark's bare parse"]
        results.at_most(f"{case}: diagnostics over lark", worst, 3)


def requests(session: Session, text: str) -> Runs:
    event = text.rindex("on ") + 3
    value = max(text.rfind("-> "), text.rfind("+= ")) + 3
    ask = partial(session.ask, text)
    return {
        "lsp: diagnostics": partial(session.edit, text),
        "lsp: edit and completion": partial(ask, "completion", value),
        "lsp: edit and hover": partial(ask, "hover", event),
        "lsp: edit and rename": partial(ask, "rename", event, newName="fresh"),
        "lsp: edit and outline": partial(ask, "documentSymbol", 0),
        "lsp: edit and colours": partial(ask, "semanticTokens/full", 0),
    }


def in_this_process(file: Path, text: str, *arguments: str) -> None:
    file.write_text(text, encoding="utf-8")
    sink = io.TextIOWrapper(io.BytesIO())
    with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        assert fsmgen([*arguments, str(file)]) == 0


def in_a_new_process(file: Path, text: str, *arguments: str) -> float:
    """Gives its peak memory. `ru_maxrss` would start at this process's own."""
    file.write_text(text, encoding="utf-8")
    program = (
        "import sys, fsmgen.cli.main as cli; assert cli.main() == 0;"
        "print(open('/proc/self/status').read(), file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, *arguments, file]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return peak_megabytes(done.stderr)


def growth(
    results: Results,
    shape: str,
    sizes: dict[int, Runs],
    clock: Callable[[], float] = time.process_time,
) -> None:
    """Records each time, and the worst growth among them."""
    (few, small), (many, large) = sizes.items()
    ratios = {}
    for name in small:
        # Not in turns, or one size would pay for collecting the other's garbage.
        short = best_times({name: small[name]}, rounds=10, clock=clock)
        long = best_times({name: large[name]}, rounds=3, clock=clock)
        results.figures(f"{few} {shape}", short, "ms")
        results.figures(f"{many} {shape}", long, "ms")
        ratios[name] = long[name] / short[name]
    worst = max(ratios, key=ratios.__getitem__)
    results.at_most(f"ten times the {shape}: time of {worst}", ratios[worst], 12)


def command_growth(
    results: Results, shape: str, texts: dict[int, str], file: Path
) -> None:
    def runs(how: Callable[..., Any], text: str) -> Runs:
        names = COMMANDS[file.suffix]
        return {each: partial(how, file, text, *each.split()) for each in names}

    growth(results, shape, {n: runs(in_this_process, t) for n, t in texts.items()})
    peaks = []
    for size, text in texts.items():
        memory = {}
        for name, run in runs(in_a_new_process, text).items():
            started = cpu_time()
            memory[name] = run()
            whole = {f"{name}, with start-up": cpu_time() - started}
            results.figures(f"{size} {shape}", whole, "ms")
        peaks.append(max(memory.values()))
    results.at_most(f"ten times the {shape}: commands' memory", peaks[1] / peaks[0], 12)


def server_growth(results: Results, shape: str, texts: dict[int, str]) -> None:
    with contextlib.closing(Session()) as session:
        peaks = []
        for text in texts.values():
            session.edit(text)
            peaks.append(
                peak_megabytes(Path(f"/proc/{session.server.pid}/status").read_text())
            )
        sizes = {size: requests(session, text) for size, text in texts.items()}
        growth(results, shape, sizes, session.cpu_time)
    results.at_most(f"ten times the {shape}: server's memory", peaks[1] / peaks[0], 12)


def main() -> None:
    results, chosen = Results("tools"), sys.argv[1:] or ["edit", *SHAPES, *CHARTS]
    if "edit" in chosen:
        with contextlib.closing(Session()) as session:
            after_an_edit(results, session)
    with tempfile.TemporaryDirectory() as folder:
        for shape, (make, usual) in (SHAPES | CHARTS).items():
            if shape not in chosen:
                continue
            texts = {size: make(size) for size in (usual, usual * 10)}
            file = Path(folder, "grown.scxml" if shape in CHARTS else "grown.fsm")
            command_growth(results, shape, texts, file)
            if shape in SHAPES:
                server_growth(results, shape, texts)
    results.finish()


if __name__ == "__main__":
    main()

"""`fsmgen build` beside Python's start-up, and beside black and mypy on its output.

Each contender is a new process. Run it with case names to measure only those.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import Results, best_times
from spec_shapes import SHAPES

TOOLS = Path(sys.executable).parent
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("FSMGEN_MYPY_CACHE", "PYTHONDONTWRITEBYTECODE")
}


def ring(states: int, events: int = 3, fields: int = 1) -> str:
    """Each state has a field, an entry action, a guard and its share of the events."""
    context = ", ".join(f"c{n}: int = 0" for n in range(fields))
    lines = ["machine Ring", f"context({context})", "action note(value: int)"]
    lines += [f"event e{n}(amount: int)" for n in range(events)]
    share = max(3, events // states)
    for n in range(states):
        lines += [f"state S{n}(value: int = 0) {{", "  entry { note(value) }"]
        for k in range(n * share, (n + 1) * share):
            field, target = f"c{k % fields}", f"S{(n + 1 + k % 3) % states}"
            lines.append(
                f"  on e{k % events} if event.amount > {field}"
                f" -> {target}(event.amount) {{ {field} += 1 }}"
            )
        lines.append("}")
    return "\n".join(lines) + "\n"


def distinct(spec: str, number: int) -> str:
    """The same shape under other names, so that no cache can tell it is the same."""
    return re.sub(r"\b([Sec]\d+|note)\b", rf"\1x{number}", spec)


def one_spec(shape: str) -> tuple[Callable[[int], list[str]], int]:
    make, usual = SHAPES[shape]
    return lambda size: [make(size)], usual


# A case's specs at a given size, and the usual size. Ten times that is measured too.
CASES = {
    "specs": (lambda size: [distinct(ring(5), n) for n in range(size)], 20),
    **{
        shape: one_spec(shape)
        for shape in ("states", "events", "levels", "regions", "context fields")
    },
}


class Project:
    def __init__(self, root: Path, specs: list[str]) -> None:
        self.root = root
        # Of the last cold build.
        self.megabytes = self.cores = 0.0
        (root / "specs").mkdir(parents=True)
        for number, text in enumerate(specs):
            (root / f"specs/m{number}.fsm").write_text(text)

    def run(self, tool: str, *arguments: str) -> resource.struct_rusage:
        with tempfile.TemporaryFile("w+") as log:
            command = [TOOLS / tool, *arguments]
            options = {
                "cwd": self.root,
                "env": ENVIRONMENT,
                "stdout": log,
                "stderr": log,
            }
            process = subprocess.Popen(command, **options)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            log.seek(0)
            assert status == 0, log.read()
            return usage

    def cold_build(self) -> None:
        for folder in ("generated", ".fsmgen_cache"):
            shutil.rmtree(self.root / folder, ignore_errors=True)
        started = time.perf_counter()
        usage = self.run("fsmgen", "build")
        self.cores = (usage.ru_utime + usage.ru_stime) / (time.perf_counter() - started)
        self.megabytes = usage.ru_maxrss / 1024

    def black_and_mypy(self) -> None:
        shutil.rmtree(self.root / ".mypy_cache", ignore_errors=True)
        self.run("black", "--check", "--no-cache", "generated")
        self.run("mypy", "--strict", "generated")

    def edit(self) -> None:
        with open(self.root / "specs/m0.fsm", "a") as spec:
            spec.write(f"const EDIT{time.time_ns()} = 1\n")

    def check_an_edit(self) -> None:
        spec = self.root / "specs/m0.fsm"
        built = spec.read_text()
        self.edit()
        self.run("fsmgen", "check")
        spec.write_text(built)

    def measure(self, case: str, rounds: int, results: Results) -> tuple[float, float]:
        """Add this case's figures, and give a cold build's CPU time and memory."""
        slow = {
            "build, cold": self.cold_build,
            "black and mypy on its output": self.black_and_mypy,
            "build, one spec changed": lambda: (
                self.edit(),
                self.run("fsmgen", "build"),
            ),
            "check, one spec changed": self.check_an_edit,
        }
        quick = {
            "build, nothing changed": lambda: self.run("fsmgen", "build"),
            "check, nothing changed": lambda: self.run("fsmgen", "check"),
            "fsmgen --help": lambda: self.run("fsmgen", "--help"),
            "python -c pass": lambda: self.run("python", "-c", "pass"),
        }
        times = best_times(slow, rounds=rounds)
        times |= best_times(quick, rounds=7)
        results.figures(case, times, "ms")
        results.figures(case, {"largest process of a cold build": self.megabytes}, "MB")
        cold, start_up = times["build, cold"], times["python -c pass"]
        peers = times["black and mypy on its output"]
        results.at_most(f"{case}: cold build over black and mypy", cold / peers, 1.5)
        unchanged = times["build, nothing changed"] / start_up
        results.at_most(f"{case}: unchanged build over start-up", unchanged, 8)
        if case == "200 specs":
            results.at_least(f"{case}: cores kept busy", self.cores, 1.5)
            results.at_most(
                "--help over start-up", times["fsmgen --help"] / start_up, 8
            )
        return cold, self.megabytes


def main() -> None:
    results = Results("build")
    with tempfile.TemporaryDirectory() as folder:
        for shape in sys.argv[1:] or CASES:
            specs, usual = CASES[shape]
            small, large = (
                Project(Path(folder, f"{shape}{size}"), specs(size)).measure(
                    f"{size} {shape}", rounds, results
                )
                for size, rounds in ((usual, 2), (usual * 10, 1))
            )
            for index, what in enumerate(("time", "memory")):
                growth = large[index] / small[index]
                results.at_most(f"ten times the {shape}: {what}", growth, 12)
    results.finish()


if __name__ == "__main__":
    main()

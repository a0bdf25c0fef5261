"""What a generated module costs its user, at the usual size and at ten times that.

Each time is that of a new process. mypy has the standard library in its cache, and
reads the module afresh.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Results, best_times
from spec_shapes import SHAPES, regions

PROGRAM = """\
from generated import grown

def step(state: grown.State, event: grown.Event) -> bytes:
    return grown.to_json(grown.transition(state, event)[0])
"""


def measure(spec: str, root: Path, case: str, results: Results) -> dict[str, float]:
    module = root / "generated/grown.py"

    def python(*arguments: str) -> None:
        command = [sys.executable, *arguments]
        subprocess.run(command, cwd=root, input=b"", capture_output=True, check=True)

    def type_check() -> None:
        # mypy takes a file of the same size, within the same second, as unchanged.
        module.write_text(module.read_text() + "# edited\n")
        python("-m", "mypy", "--strict", "program.py")

    (root / "specs/grown.fsm").write_text(spec)
    python("-m", "fsmgen", "build", "--no-typecheck")
    code = module.read_text()
    times = best_times({"mypy": type_check}, rounds=2)
    python("-m", "compileall", "generated")
    users = {
        "import": lambda: python("program.py"),
        "fsmgen run": lambda: python(
            "-m", "fsmgen", "run", "--json", "specs/grown.fsm"
        ),
    }
    times |= best_times(users, rounds=3)
    results.figures(case, times, "ms")
    results.figures(case, {"module": len(code) / 1000}, "kB")
    return times | {"size": len(code)}


def main() -> None:
    results = Results("modules")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "specs").mkdir()
        (root / "program.py").write_text(PROGRAM)
        few, many = (
            measure(regions(n), root, f"{n} regions", results) for n in (6, 24)
        )
        for what in "size", "mypy":
            results.at_most(f"6 to 24 regions: {what}", many[what] / few[what], 16)
        for shape in sys.argv[1:] or SHAPES:
            write, usual = SHAPES[shape]
            small, large = (
                measure(write(size), root, f"{size} {shape}", results)
                for size in (usual, usual * 10)
            )
            for what in "mypy", "import", "fsmgen run":
                growth = large[what] / small[what]
                results.at_most(f"ten times the {shape}: {what}", growth, 12)
    results.finish()


if __name__ == "__main__":
    main()

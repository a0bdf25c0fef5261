"""Each folder here holds a spec, and the findings and the module that it should give.

After a change to the compiler, refresh them all, and read the diff:

    python -m tests.cases.expectations
"""

from pathlib import Path

from fsmgen.cli.rendering import render
from fsmgen.compiler import compile_spec
from fsmgen.emit.formatting import format_code

CASES = sorted(each.parent for each in Path(__file__).parent.glob("*/spec.fsm"))
FINDINGS, MODULE, USE = "findings.txt", "expected.py", "use.py"


def compile_case(case):
    return compile_spec((case / "spec.fsm").read_text(encoding="utf-8"), "spec.fsm")


def actual_files(case):
    """A case keeps its module only if it has a `use.py`, which runs it."""
    compilation, files = compile_case(case), {}
    if compilation.diagnostics:
        source = (case / "spec.fsm").read_text(encoding="utf-8")
        rendered = (render(each, source) for each in compilation.diagnostics)
        files[FINDINGS] = "\n\n".join(rendered) + "\n"
    if compilation.draft and (case / USE).exists():
        files[MODULE] = format_code(compilation.draft.text)
    return files


def expected_files(case):
    paths = (case / name for name in (FINDINGS, MODULE))
    return {each.name: each.read_text("utf-8") for each in paths if each.exists()}


def refresh():
    for case in CASES:
        files = actual_files(case)
        for name in expected_files(case).keys() - files.keys():
            (case / name).unlink()
        for name, text in files.items():
            (case / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    refresh()

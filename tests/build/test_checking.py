"""`build --check` and `check`."""

from tests.build.projects import BROKEN, GATE, HELPERS, LIGHT, WARNS


def test_check_names_changed_missing_and_orphaned_output(project):
    for name in ("changed", "orphaned", "same"):
        project.write(f"specs/{name}.fsm", LIGHT)
    project.build()
    assert project.run("build", "--check", "--no-typecheck").status == 0

    project.write("specs/changed.fsm", LIGHT.replace("flip", "press"))
    (project.root / "specs/orphaned.fsm").rename(project.root / "specs/missing.fsm")
    before = project.files()
    findings = project.findings("build", "--check", "--no-typecheck")
    assert {each["path"]: each["code"] for each in findings} == {
        f"generated/{name}.py": f"{name}-output"
        for name in ("changed", "missing", "orphaned")
    }
    result = project.run("build", "--check", "--no-typecheck")
    assert result.status == 1
    assert "--- a/generated/changed.py\n+++ b/generated/changed.py" in result.out
    assert "\n+    def press(" in result.out
    assert project.files() == before


def test_a_checkout_with_crlf_is_up_to_date(project):
    project.write("specs/light.fsm", LIGHT)
    project.build()
    for path, data in project.files("generated").items():
        project.write(f"generated/{path}", data.replace(b"\n", b"\r\n"))
    assert project.run("build", "--check", "--no-typecheck").status == 0


def test_checking_types_writes_nothing_in_the_project(project, monkeypatch):
    monkeypatch.delenv("FSMGEN_MYPY_CACHE")
    project.write("specs/gate.fsm", GATE)
    project.write("helpers.py", HELPERS)
    assert project.run("check").status == 0
    assert {each.name for each in project.root.iterdir()} == {"specs", "helpers.py"}

    assert project.run("build").status == 0
    project.write("helpers.py", HELPERS.replace("int", "str"))
    before = project.files()
    assert project.run("check").status == 1
    assert project.run("build", "--check").status == 1
    assert project.files() == before


def test_warnings_fail_only_a_strict_check(project):
    project.write("specs/light.fsm", WARNS)
    assert project.run("check", "--no-typecheck").status == 0
    assert project.run("check", "--no-typecheck", "--strict").status == 1


def test_one_run_reports_on_every_spec(project):
    project.write("specs/a.fsm", BROKEN)
    project.write("specs/b.fsm", b"\xff")
    project.write("specs/c.fsm", GATE)
    errors = [f for f in project.findings("check") if f["severity"] == "error"]
    assert [(each["path"], each["code"]) for each in errors] == [
        ("specs/a.fsm", "unknown-name"),
        ("specs/b.fsm", "encoding"),
        ("specs/c.fsm", "import"),
    ]


MIXED = """\
machine Mixed
context(count: int = 0, note: str | None = None)
event go(n: int)
event stop
event stop
task fetch(url: Url) -> str
state A {
  on go if event.n > "a" -> Nowhere { cont += 1; count = "x" }
  on stop if note is None or nothing -> A
  on stop { count = len(note) }
  run fetch("")
  on fetch.done, fetch.failed {}
}
"""


def test_type_errors_come_in_the_same_run_as_the_others(project):
    project.write("specs/mixed.fsm", MIXED)
    errors = [f for f in project.findings("check") if f["severity"] == "error"]
    lines = MIXED.split("\n")
    # Not `note` on line 10: the guard that rules out None has an error of its own.
    assert [
        lines[each["line"] - 1][each["column"] - 1 : each["end_column"] - 1]
        for each in errors
    ] == ["stop", "Url", '"a"', "Nowhere", "cont", '"x"', "nothing"]


def test_paths_lead_to_the_file_from_outside_its_project(project):
    project.write("shop/specs/a.fsm", BROKEN)
    assert project.run("check", "shop/specs").err.count("shop/specs/a.fsm:5:")

"""The cache saves work, and never changes an answer."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import fsmgen
from fsmgen.build.project import build
from fsmgen.build.settings import load_settings
from tests.build.projects import GATE, HELPERS, LIGHT, WARNS


def compiled(typecheck=False):
    """How many specs a successful build had to compile."""
    outcome = build(load_settings()._replace(typecheck=typecheck))
    assert not outcome.count_of("error"), outcome.findings
    return outcome.compiled


def test_only_changed_specs_are_compiled(project):
    project.write("specs/light.fsm", LIGHT)
    project.write("specs/gate.fsm", GATE)
    project.write("helpers.py", HELPERS)
    assert [compiled(True), compiled(True)] == [2, 0]
    project.write("specs/light.fsm", WARNS)
    assert compiled(True) == 1
    project.write("helpers.py", HELPERS + "other = 1\n")
    assert [compiled(True), compiled(True)] == [1, 0]


def test_a_build_with_nothing_to_do_loads_no_compiler(project):
    project.write("specs/light.fsm", LIGHT)
    code = (
        "import sys; from fsmgen.cli.main import main; main(['build']);"
        "print(sorted({'lark', 'jinja2', 'mypy', 'msgspec'} & set(sys.modules)))"
    )
    assert "lark" in project.python(code)
    assert project.python(code) == "[]"


def test_a_skipped_spec_still_shows_its_warnings(project):
    project.write("specs/light.fsm", WARNS)
    first = project.findings("build", "--no-typecheck")
    assert first and compiled() == 0
    assert project.findings("build", "--no-typecheck") == first


@pytest.mark.parametrize("path", ["light.py", "__init__.py"])
def test_deleted_output_is_written_again(project, path):
    project.write("specs/light.fsm", LIGHT)
    project.build()
    good = project.files("generated")
    (project.root / "generated" / path).unlink()
    project.build()
    assert project.files("generated") == good


def test_output_edited_by_hand_is_noticed(project):
    project.write("specs/light.fsm", LIGHT)
    project.build()
    good = project.read("generated/light.py")
    project.write("generated/light.py", good.replace("Light", "Night"))
    assert project.run("build", "--check", "--no-typecheck").status == 1
    project.build()
    assert project.read("generated/light.py") == good


def test_types_left_unchecked_are_checked_by_the_next_build(project):
    project.write("specs/gate.fsm", GATE)
    project.build()
    assert project.run("build").status == 1


def test_a_quick_edit_to_an_indirect_import_is_checked(project):
    project.write("specs/gate.fsm", GATE)
    project.write("src/helpers.py", "from deep.down import limit as limit\n")
    for kind, status in [("int", 0), ("str", 1), ("int", 0)]:
        file = project.write("src/deep/down.py", HELPERS.replace("int", kind))
        os.utime(file, (1e9, 1e9))
        assert project.run("build").status == status


def test_a_module_that_is_hidden_or_deleted_is_noticed(project):
    project.write("specs/gate.fsm", GATE)
    module = project.write("src/helpers.py", HELPERS)
    assert project.run("build").status == 0
    rival = project.write("helpers.py", "")
    assert project.run("build").status == 1
    rival.unlink()
    module.unlink()
    assert project.run("build").status == 1


def test_a_spec_is_checked_against_the_new_state_of_another(project):
    limits = LIGHT + "const LIMIT = 3\n"
    gate = GATE.replace("helpers import limit", "generated.limits import LIMIT")
    project.write("specs/gate.fsm", gate.replace("limit()", "LIMIT"))
    spec = project.write("specs/limits.fsm", limits)
    assert project.run("build").status == 0
    project.write("specs/limits.fsm", limits.replace("3", '"three"'))
    assert "specs/gate.fsm:9:" in project.run("build").err
    spec.unlink()
    assert "there is no module `generated.limits`" in project.run("build").err


def test_a_changed_fsmgen_compiles_again(project, tmp_path):
    copy = shutil.copytree(Path(fsmgen.__file__).parent, tmp_path / "tool/fsmgen")
    project.write("specs/light.fsm", LIGHT)
    env = {"PYTHONPATH": str(copy.parent)}
    assert project.spawn("build", "--no-typecheck", env=env).status == 0
    with open(copy / "emit/formatting.py", "a") as file:
        file.write("\nformat_code = lambda text: text + '# a new style\\n'\n")
    assert project.spawn("build", "--no-typecheck", env=env).status == 0
    assert project.read("generated/light.py").endswith("# a new style\n")


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"\xff"])
def test_a_damaged_cache_is_ignored(project, damage):
    project.write("specs/light.fsm", LIGHT)
    project.build()
    for path, data in project.files(".fsmgen_cache").items():
        project.write(f".fsmgen_cache/{path}", damage(data))
    assert compiled() == 1


def test_git_ignores_the_cache(project):
    project.write("specs/light.fsm", LIGHT)
    project.build()
    subprocess.run(["git", "init", "-q"], check=True)
    untracked = subprocess.check_output(["git", "status", "--short"], text=True)
    assert untracked.split() == ["??", "generated/", "??", "specs/"]

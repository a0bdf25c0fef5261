"""What a build writes, keeps and removes."""

import os

import pytest

from tests.build.projects import BROKEN, LIGHT

MINE = "answer = 42\n"


def test_nested_folders_become_packages(project):
    project.write("specs/home/hall/light.fsm", LIGHT)
    project.build()
    assert set(project.files("generated")) == {
        "__init__.py",
        "home/__init__.py",
        "home/hall/__init__.py",
        "home/hall/light.py",
    }
    code = "from generated.home.hall import light; print(light.start().flip().NAME)"
    assert project.python(code) == "On"


def test_a_named_spec_keeps_its_place_in_the_packages(project):
    project.write("specs/home/light.fsm", LIGHT)
    project.build("specs/home/light.fsm")
    assert "home/light.py" in project.files("generated")


def test_specs_and_output_can_be_anywhere(project):
    project.write("charts/home/light.fsm", LIGHT)
    project.build("charts", "--out", "src/app/machines")
    assert "home/light.py" in project.files("src/app/machines")
    assert not (project.root / "generated").exists()


def test_output_is_the_same_from_any_folder_and_with_any_hash_seed(project, tmp_path):
    spec = LIGHT + "".join(f"event e{n}\non e{n} -> Off\n" for n in range(12))
    project.write("specs/home/light.fsm", spec)
    project.spawn("build", "--no-typecheck", env={"PYTHONHASHSEED": "1"})
    first = project.files("generated")
    assert "home/light.py" in first

    moved = project.root = project.root.rename(tmp_path / "elsewhere")
    for seed, folder, paths in [("2", moved / "specs/home", []), ("3", "/", [moved / "specs"])]:
        out = moved / f"out{seed}"
        arguments = ("build", "--no-typecheck", "--out", out, *paths)
        project.spawn(*arguments, env={"PYTHONHASHSEED": seed}, cwd=folder)
        assert project.files(out) == first


def test_a_spec_as_windows_saves_it_gives_the_same_module(project):
    project.write("specs/light.fsm", LIGHT)
    project.build()
    clean = project.files("generated")
    project.write("specs/light.fsm", "\ufeff" + LIGHT.rstrip().replace("\n", "\r\n"))
    project.build("--out", "again")
    assert project.files("again") == clean


def test_a_failed_build_changes_nothing(project):
    for name in ("edited", "broken", "deleted"):
        project.write(f"specs/{name}.fsm", LIGHT)
    project.build()
    before = project.files("generated")
    project.write("specs/edited.fsm", LIGHT.replace("flip", "press"))
    project.write("specs/broken.fsm", BROKEN)
    (project.root / "specs/deleted.fsm").unlink()
    assert project.run("build", "--no-typecheck").status == 1
    assert project.files("generated") == before


def test_a_deleted_spec_takes_its_module_and_empty_packages_along(project):
    project.write("specs/light.fsm", LIGHT)
    spec = project.write("specs/home/hall/light.fsm", LIGHT)
    project.build()
    project.python("import generated.home.hall.light")
    spec.unlink()
    assert "removed generated/home/hall/light.py" in project.build().err
    assert not (project.root / "generated/home").exists()
    assert "light.py" in project.files("generated")


def test_the_users_own_files_are_kept(project):
    spec = project.write("specs/home/light.fsm", LIGHT)
    own = {"__init__.py": MINE, "home/notes.py": MINE, "empty.py": "", "a.dot": MINE}
    for path, text in own.items():
        project.write(f"generated/{path}", text)
    project.build()
    own["home/light_backup.py"] = project.read("generated/home/light.py")
    project.write("generated/home/light_backup.py", own["home/light_backup.py"])
    spec.unlink()
    project.build()
    assert set(project.files("generated")) == {*own, "home/__init__.py"}
    assert all(project.read(f"generated/{path}") == own[path] for path in own)


@pytest.mark.parametrize(
    "path", ["home/light.py", "home/light/__init__.py", "home.py", "home/light.py/x"]
)
def test_a_file_in_the_way_is_an_error(project, path):
    project.write("specs/home/light.fsm", LIGHT)
    project.write(f"generated/{path}", MINE)
    [finding] = project.findings("build", "--no-typecheck")
    assert finding["code"] == "output-taken"
    assert project.files("generated") == {path: MINE.encode()}


def test_building_some_specs_leaves_the_modules_of_others(project):
    for name in ("one", "two", "sub/three", "sub/four"):
        project.write(f"specs/{name}.fsm", LIGHT)
    project.build()
    (project.root / "specs/two.fsm").unlink()
    (project.root / "specs/sub/four.fsm").unlink()
    before = project.files("generated")
    project.build("specs/one.fsm")
    assert project.files("generated") == before
    project.build("specs/sub")
    assert set(before) - set(project.files("generated")) == {"sub/four.py"}


def test_a_module_built_from_elsewhere_is_neither_removed_nor_replaced(project):
    project.write("extra/lamp.fsm", LIGHT)
    project.write("specs/light.fsm", LIGHT)
    project.build("extra")
    project.build()
    assert "lamp.py" in project.files("generated")
    project.write("specs/lamp.fsm", LIGHT)
    [finding] = project.findings("build", "--no-typecheck")
    assert "it is built from extra/lamp.fsm" in finding["message"]


def test_other_projects_below_the_output_folder_are_left_alone(project):
    project.write("specs/light.fsm", LIGHT)
    theirs = "# Generated by fsmgen from specs/other/door.fsm. Do not edit.\n"
    project.write("other/pyproject.toml", "")
    project.write("other/door.py", theirs)
    project.write("vendored/door.py", theirs)
    project.build("--out", ".")
    assert project.read("other/door.py") == project.read("vendored/door.py") == theirs
    assert not (project.root / "__init__.py").exists()


def test_a_spec_can_become_a_folder_of_its_name(project):
    spec = project.write("specs/home.fsm", LIGHT)
    project.build()
    spec.unlink()
    project.write("specs/home/light.fsm", LIGHT)
    project.build()
    assert set(project.files("generated")) == {
        "__init__.py",
        "home/__init__.py",
        "home/light.py",
    }


def test_python_sees_a_rebuild_of_the_same_size_in_the_same_second(project):
    code = "from generated import light; print(light.MACHINE_NAME)"
    module = project.root / "generated/light.py"
    for name in ("Light", "Night"):
        project.write("specs/light.fsm", LIGHT.replace("Light", name))
        project.build()
        os.utime(module, (1e9, 1e9))
        assert project.python(code) == name


def test_diagrams_follow_their_spec_and_the_setting(project):
    project.write("specs/light.fsm", LIGHT)
    project.write("pyproject.toml", '[tool.fsmgen]\ndiagrams = ["mermaid", "dot"]\n')
    project.build()
    project.write("specs/light.fsm", LIGHT.replace("flip", "press"))
    project.build()
    assert "press" in project.read("generated/light.mmd")
    assert "digraph" in project.read("generated/light.dot")
    project.write("pyproject.toml", "")
    project.build("--diagrams", "dot")
    assert set(project.files("generated")) == {"__init__.py", "light.py", "light.dot"}


def test_a_versioned_machine_keeps_a_record_of_its_shapes(project):
    versioned = LIGHT.replace("Light", "Light version 1")
    spec = project.write("specs/light.fsm", versioned)
    project.build()
    record = project.read("specs/light.shapes.json")

    project.write("specs/light.fsm", versioned.replace("On", "Lit"))
    assert project.run("build", "--no-typecheck").status == 1
    assert project.read("specs/light.shapes.json") == record

    project.write("specs/light.fsm", versioned)
    (project.root / "specs/light.shapes.json").unlink()
    [finding] = project.findings("build", "--check", "--no-typecheck")
    assert finding["path"] == "specs/light.shapes.json"

    project.build()
    project.write("specs/light.fsm", LIGHT)
    assert "has no version" in project.run("build", "--no-typecheck").err

    spec.unlink()
    assert "specs/light.shapes.json:1:1: warning" in project.build().err
    assert project.read("specs/light.shapes.json") == record


def test_the_last_spec_can_go_along_with_its_folder(project):
    spec = project.write("specs/light.fsm", LIGHT)
    project.build()
    spec.unlink()
    spec.parent.rmdir()
    assert "removed generated/light.py" in project.build().err

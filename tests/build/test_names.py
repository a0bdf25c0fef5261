"""File names either give a module that imports, or an error that names the file."""

import pytest

from tests.build.projects import LIGHT


@pytest.mark.parametrize(
    "name, module",
    [
        ("traffic-light", "traffic_light"),
        ("my specs/light.v2", "my_specs.light_v2"),
        ("import", "import_"),
        ("cafe\u0301", "café"),
        ("json", "json"),
    ],
)
def test_a_name_becomes_one_that_python_can_import(project, name, module):
    project.write(f"specs/{name}.fsm", LIGHT)
    project.build()
    code = f"import generated.{module} as m; print(m.MACHINE_NAME)"
    assert project.python(code) == "Light"


@pytest.mark.parametrize("name", ["2fa", "__init__", "a+b/light", "new\nline"])
def test_a_name_that_cannot_be_a_module_is_refused(project, name):
    project.write(f"specs/{name}.fsm", LIGHT)
    [finding] = project.findings("build", "--no-typecheck")
    assert (finding["path"], finding["code"]) == (f"specs/{name}.fsm", "module-name")
    assert not (project.root / "generated").exists()


@pytest.mark.parametrize(
    "first, second, problem",
    [
        ("Order", "order", "differ only in case"),
        ("Shop/a", "shop/b", "differ only in case"),
        ("a-b", "a_b", "both give the module `a_b`"),
        ("order", "order/line", "both a module and a package"),
    ],
)
def test_names_that_collide_are_refused(project, first, second, problem):
    project.write(f"specs/{first}.fsm", LIGHT)
    if (project.root / "specs" / second.split("/")[0]).exists() and "case" in problem:
        pytest.skip("this file system ignores case")
    project.write(f"specs/{second}.fsm", LIGHT)
    assert len(project.findings("build", "--no-typecheck")) == 2
    [finding] = project.findings("build", "--no-typecheck", f"specs/{first}.fsm")
    assert problem in finding["message"]
    assert f"specs/{second}.fsm" in finding["message"]


def test_a_module_may_not_hide_one_of_pythons(project):
    project.write("specs/enum.fsm", LIGHT)
    [finding] = project.findings("build", "--out", "src")
    assert "would hide Python's module" in finding["message"]


def test_editors_files_and_looping_links_are_passed_over(project):
    project.write("specs/light.fsm", LIGHT)
    project.write("specs/._light.fsm", b"\0\5\xff")
    (project.root / "specs/.#light.fsm").symlink_to("nobody@nowhere")
    (project.root / "specs/again").symlink_to(".")
    project.build()
    assert set(project.files("generated")) == {"__init__.py", "light.py"}


def test_a_spec_that_is_not_utf8_is_located(project):
    project.write("specs/light.fsm", "machine Light\n# café\n".encode("latin-1"))
    result = project.run("build")
    assert result.status == 1
    assert result.err.startswith("specs/light.fsm:2:6: error: this is not UTF-8 text")


@pytest.mark.parametrize(
    "paths, message",
    [
        ([], "there is no folder specs"),
        (["missing.fsm"], "there is no file or folder missing.fsm"),
        (["chart.scxml"], "chart.scxml is not a spec"),
    ],
)
def test_paths_that_hold_no_spec_are_explained(project, paths, message):
    project.write("chart.scxml", "<scxml/>")
    result = project.run("build", *paths)
    assert result.status == 1
    assert message in result.err

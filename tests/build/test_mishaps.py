"""Builds that meet one another, a read-only folder or a signal."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.build.projects import LIGHT, finish


@pytest.fixture
def without_privilege():
    """A prefix for commands, under which file permissions bind even root."""
    if os.geteuid():
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and setpriv is not installed")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def test_a_read_only_folder_stops_the_whole_build(project, without_privilege):
    for name in ("a", "locked/b"):
        project.write(f"specs/{name}.fsm", LIGHT)
    project.build()
    before = project.files("generated")
    for name in ("a", "locked/b"):
        project.write(f"specs/{name}.fsm", LIGHT.replace("flip", "press"))
    (project.root / "generated/locked").chmod(0o555)
    result = project.spawn("build", "--no-typecheck", prefix=without_privilege)
    assert result.status == 1
    assert "cannot write generated/locked/b.py: Permission denied" in result.err
    assert project.files("generated") == before


def test_a_read_only_project_builds_elsewhere(project, without_privilege, tmp_path):
    project.write("specs/light.fsm", LIGHT)
    project.root.chmod(0o555)
    result = project.spawn("build", "--out", tmp_path / "out", prefix=without_privilege)
    assert result.status == 0, result.err
    assert (tmp_path / "out/light.py").exists()


def test_two_builds_at_once_do_the_work_once(project):
    for number in range(3):
        project.write(f"specs/light{number}.fsm", LIGHT)
    builds = [project.start("build") for _ in range(2)]
    results = [finish(each) for each in builds]
    assert [each.status for each in results] == [0, 0]
    assert "".join(each.err for each in results).count("wrote generated/light0") == 1
    assert project.run("build", "--check").status == 0


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs /proc")
@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_build_leaves_nothing_behind(project, number, status):
    project.write("specs/light.fsm", LIGHT)
    project.build()
    before = project.files("generated")
    slow = [project.write(f"specs/more{n}.fsm", LIGHT) for n in range(100)]
    process = project.start("build", start_new_session=True)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while not children.read_text():
        time.sleep(0.02)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    # The pipes close only when every worker has gone too.
    assert finish(process) == (status, "", "")
    assert project.files("generated") == before

    for spec in slow[1:]:
        spec.unlink()
    litter = project.write("generated/.0123.fsmgen-tmp", "half a mod")
    project.build()
    assert "more0.py" in project.files("generated") and not litter.exists()

import os
import re
import socket
import subprocess
import sys
import time

import httpx
import pytest
from fastapi.testclient import TestClient

from examples.planner.approvals import create_app
from examples.planner.worker import Worker
from fsmgen.agents import Model
from fsmgen.durable import Store
from fsmgen.runtime import VirtualClock
from generated import planner
from tests.agents.importing import ROOT
from tests.agents.scripted import failure, says

TOKEN = "only-people-know-this"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}
DAY = 24 * 3600


def plans(*steps):
    return says(
        {
            "steps": [
                {"operation": planner.Operation[how], "file": file, "text": "new"}
                for how, file in steps
            ]
        }
    )


def finds(reached):
    return says({"summary": "As seen.", "goal_reached": reached})


class Office:
    def __init__(self, store, clock, folder, model, server):
        self.clock, self.server, self.digests = clock, server, []
        self.notes = folder / "notes.txt"
        self.notes.write_text("old")
        worker = Worker(folder, model, lambda plan, digest: self.digests.append(digest))
        self.runs = store.machine(planner, worker, strict=True)
        self.http = TestClient(create_app(self.runs, TOKEN), headers=AUTHORIZED)

    def start(self, *answers, id="run"):
        self.server.will(*answers)
        self.runs.start(id, planner.start(goal="Tidy up."))
        return self.runs.settle(id)

    def decide(self, digest, decision="approve", id="run", **options):
        body = {"digest": digest, "by": "ada"}
        return self.http.post(
            f"/runs/{id}/{decision}", json=body, **options
        ).status_code


@pytest.fixture
def office(configured, tmp_path):
    clock = VirtualClock()
    (tmp_path / "files").mkdir()
    with Model(retries=0) as model, Store(tmp_path / "runs.db", clock=clock) as store:
        yield Office(store, clock, tmp_path / "files", model, configured)


def test_a_plan_that_only_reads_needs_nobody(office):
    state = office.start(
        plans(("READ", "notes.txt"), ("READ", "none.txt")), finds(True)
    )
    assert (state.NAME, office.digests) == ("Done", [])
    results = office.server.bodies[1]["messages"][1]["content"]
    assert "notes.txt holds: old" in results and "none.txt does not exist" in results


def test_retries_end_whatever_fails(office):
    state = office.start(
        plans(("READ", "notes.txt")), finds(False), says("I approve."), failure(500)
    )
    assert (state.NAME, state.context.attempts) == ("GaveUp", 3)
    assert "notes.txt holds: old" in office.server.bodies[2]["messages"][0]["content"]
    assert len(office.server.requests) == 4


def test_a_plan_cannot_leave_its_folder(office, tmp_path):
    (tmp_path / "secret").write_text("hidden")
    (tmp_path / "files/link").symlink_to(tmp_path / "secret")
    names = ["../secret", str(tmp_path / "secret"), "link"]
    state = office.start(*(plans(("READ", each)) for each in names))
    assert state.NAME == "GaveUp" and "not a plain file" in state.reason


def test_an_unsafe_plan_waits_and_runs_once_approved(office):
    assert (
        office.start(plans(("READ", "a"), ("WRITE", "notes.txt"))).NAME
        == "AwaitingHuman"
    )
    assert office.notes.read_text() == "old"
    shown = office.http.get("/runs/run").json()
    assert shown["context"]["plan"]["steps"][1]["file"] == "notes.txt"
    office.server.will(finds(True))
    office.clock.advance(3 * DAY - 1)
    assert office.decide(shown["digest"]) == 200
    assert (office.runs.get("run").NAME, office.notes.read_text()) == ("Done", "new")
    assert office.decide(shown["digest"]) == 409
    assert TOKEN not in str(office.server.bodies) and shown["digest"] not in str(
        office.server.bodies
    )


def test_an_approval_is_for_one_plan_of_one_attempt_of_one_run(office):
    same = plans(("WRITE", "notes.txt"))
    office.start(same, id="other")
    office.start(same)
    office.server.will(finds(False), same)
    others, first = office.digests
    assert office.decide(others) == 409
    assert office.decide(first) == 200
    assert office.decide(first) == 409
    state = office.runs.get("run")
    assert (state.NAME, state.context.attempts) == ("AwaitingHuman", 2)


def test_a_late_approval_is_refused_even_if_no_worker_ran(office):
    office.start(plans(("DELETE", "notes.txt")))
    office.clock.advance(3 * DAY + 1)
    assert office.decide(office.digests[0]) == 409
    assert office.runs.settle("run").NAME == "Expired" and office.notes.exists()


def test_only_the_token_decides(office):
    office.start(plans(("DELETE", "notes.txt")))
    [digest] = office.digests
    assert office.decide(digest, headers={"Authorization": "Bearer guess"}) == 401
    assert office.decide(digest, headers={"Authorization": ""}) in (401, 403)
    assert office.decide(digest, id="unknown") == 404
    assert office.decide(digest, "reject") == 200
    assert office.runs.get("run").by == "ada" and office.notes.exists()


def test_the_process_exits_while_it_waits_and_a_request_resumes_it(
    configured, tmp_path
):
    configured.will(plans(("WRITE", "poem.txt")), finds(True))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = [
        sys.executable,
        "-m",
        "examples.planner",
        "--data",
        tmp_path,
        "--port",
        port,
    ]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    url, body = re.search(r"curl (\S+).*-d '(.*)'", printed, re.DOTALL).groups()
    assert not (tmp_path / "files/poem.txt").exists()

    environment = {**os.environ, "APPROVAL_TOKEN": TOKEN}
    with subprocess.Popen(
        [*command, "--serve"], cwd=ROOT, env=environment, stderr=subprocess.PIPE
    ) as service:
        try:
            assert any(b"Uvicorn running" in line for line in service.stderr)
            headers = {**AUTHORIZED, "Content-Type": "application/json"}
            httpx.post(
                url, content=body, headers=headers, timeout=60
            ).raise_for_status()
            # The service's worker may have taken a task before the request could.
            while (
                httpx.get(url.removesuffix("/approve"), headers=headers).json()["state"]
                != "Done"
            ):
                time.sleep(0.05)
        finally:
            service.terminate()
    assert (tmp_path / "files/poem.txt").read_text() == "new"


def test_an_id_that_cannot_be_stored_is_the_callers_fault(office):
    assert office.http.get("/runs/a%00b").is_client_error

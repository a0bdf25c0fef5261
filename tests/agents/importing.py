"""Small Agent Service files, and running what is imported from them."""

import os
from pathlib import Path

import pytest
import yaml

from fsmgen.agents.nodes import Nodes
from fsmgen.build.loading import load_text
from fsmgen.diagnostics import Report
from fsmgen.importers.agent_service import import_agent_service
from fsmgen.runtime import Runner

ROOT = Path(__file__).parents[2]
HELPDESK = Path(__file__).with_name("helpdesk.yaml")
SEARCH_CHAT = ROOT / "examples/search_chat/search_chat.yaml"


def scales_own_file():
    if "FSMGEN_SHARED" not in os.environ:
        pytest.skip(
            "Scale's search_chat.yaml is in the folder that FSMGEN_SHARED names"
        )
    return Path(os.environ["FSMGEN_SHARED"], "background/search_chat.yaml")


def node(name, type, config, **inputs):
    return {"name": name, "type": type, "config": config, "inputs": inputs}


def function(name, path, kwargs, **inputs):
    specs = {"f": {"path": path, "kwargs": kwargs}}
    return node(
        name, "processor", {"return_key": "f", "function_specs": specs}, **inputs
    )


def one_state(*nodes, inputs=None, initial=None, write=None, cases=(), name="main"):
    state = {
        "workflow_config": {
            "user_input": {"x": {"type": "string"}} if inputs is None else inputs,
            "workflow": list(nodes),
        },
        "write_to_state": write,
        "next_node": {"default": name, "cases": list(cases)},
    }
    document = {"starting_node": name, "done_string": "end", "initial_state": initial}
    return yaml.safe_dump({**document, "machine": {name: state}}, sort_keys=False)


def imported(text, path="agent.yaml"):
    report = Report(path)
    spec = import_agent_service(text, report)
    assert report.diagnostics == []
    return spec


class Recorder(Nodes):
    def __init__(self, model):
        super().__init__(model)
        self.said = []

    def reply(self, text):
        self.said.append(text)

    def report_failure(self, node, error, message):
        self.said.append(f"{node}: {error}")


class Running:
    def __init__(self, text, model=None):
        self.module = load_text(imported(text)).module
        self.actions = Recorder(model)
        self.runner = Runner(self.module, self.actions, self.module.start())

    def hears(self, *values):
        """Send the input, and return the replies. Each state must survive storage."""
        self.actions.said.clear()
        state = self.runner.send(self.module.UserInputEvent(*values))
        assert self.module.from_json(self.module.to_json(state)) == state
        return self.actions.said

"""The actions and tasks of specs/planner.fsm, on the files of one folder."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from fsmgen.agents import Message, Model
from fsmgen.runtime import current
from generated.planner import Evaluation, Operation, Plan, Screened, Step

MAX_STEPS = 10
MAX_READ = 2000

PLAN = """\
Plan the fewest steps that reach the user's goal. A step is one READ, WRITE or DELETE of \
one file. For "Put a greeting in hi.txt" the plan is \
{"steps":[{"operation":"WRITE","file":"hi.txt","text":"Hello!"}]}."""


@dataclass
class Worker:
    folder: Path
    model: Model
    ask_for_approval: Callable[[Plan, str], None]
    max_tokens: int = 2000

    def make_plan(self, goal: str, feedback: str) -> Plan:
        files = sorted(each.name for each in self.folder.iterdir() if each.is_file())
        instruction = f"{PLAN} The files are: {files[:200]}."
        if feedback:
            instruction += f"\nThe last plan failed: {feedback}"
        prompt = [Message("system", instruction), Message("user", goal)]
        return self.model.extract(
            Plan, prompt, max_tokens=self.max_tokens, temperature=0
        )

    def screen(self, plan: Plan) -> Screened:
        if not 1 <= len(plan.steps) <= MAX_STEPS:
            raise ValueError(f"a plan has 1 to {MAX_STEPS} steps")
        for step in plan.steps:
            self._path(step)
        unsafe = any(step.operation != Operation.READ for step in plan.steps)
        # The key ties an approval to this run and this attempt, even for an equal plan.
        digest = hashlib.sha256(msgspec.json.encode([current().key, plan])).hexdigest()
        return Screened(unsafe, digest)

    def execute(self, plan: Plan) -> list[str]:
        return [self._carry_out(step) for step in plan.steps]

    def evaluate(self, goal: str, observations: list[str]) -> Evaluation:
        instruction = (
            "Sum up the results for the user, and say whether they reach the goal."
        )
        report = "\n".join([f"Goal: {goal}", "Results:", *observations])
        prompt = [Message("system", instruction), Message("user", report)]
        return self.model.extract(Evaluation, prompt, max_tokens=self.max_tokens)

    def _carry_out(self, step: Step) -> str:
        """After a crash a plan runs again from its start, so steps can be repeated."""
        path = self._path(step)
        match step.operation:
            case Operation.READ if not path.is_file():
                return f"{step.file} does not exist"
            case Operation.READ:
                with path.open(encoding="utf-8", errors="replace") as file:
                    return f"{step.file} holds: {file.read(MAX_READ)}"
            case Operation.WRITE:
                path.write_text(step.text, encoding="utf-8")
                return f"{step.file} now holds: {step.text}"
            case Operation.DELETE:
                path.unlink(missing_ok=True)
                return f"{step.file} is deleted"

    def _path(self, step: Step) -> Path:
        path = self.folder / step.file
        if path.is_symlink() or path.resolve().parent != self.folder.resolve():
            raise ValueError(f"{step.file!r} is not a plain file of the folder")
        return path

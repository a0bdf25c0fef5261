"""Give the planner a goal: python -m examples.planner "Write a haiku to poem.txt"

It works on the files in .example-data/files, and exits when it needs an approval.
`python -m examples.planner --serve` then takes the decision over HTTP, and goes on.
"""

import argparse
import json
import os
import secrets
import shlex
import sys
from functools import partial
from pathlib import Path

from examples.planner.worker import Worker
from fsmgen.agents import Model, NotConfigured
from fsmgen.durable import Instances, Store
from fsmgen.runtime import current
from generated import planner


def ask_for_approval(plan: planner.Plan, digest: str, data: Path, port: int) -> None:
    print("This plan needs your approval:")
    for step in plan.steps:
        # As quoted text, so that the model cannot hide a step from the reader.
        text = f" {step.text!r}" if step.operation == planner.Operation.WRITE else ""
        print(f"  {step.operation} {step.file!r}{text}")
    body = json.dumps({"digest": digest, "by": "me"})
    print(
        "To approve it (or, with /reject, to turn it down):\n"
        "  export APPROVAL_TOKEN=$(openssl rand -hex 16)\n"
        f"  python -m examples.planner --serve --data {shlex.quote(str(data))} --port {port} &\n"
        f"  curl http://127.0.0.1:{port}/runs/{current().id}/approve --retry 5 --retry-connrefused -s \\\n"
        "    -H \"Authorization: Bearer $APPROVAL_TOKEN\" -H 'Content-Type: application/json' \\\n"
        f"    -d '{body}'",
        flush=True,
    )


def serve(
    store: Store, runs: Instances[planner.State, planner.Event], token: str, port: int
) -> None:
    try:
        import uvicorn

        from examples.planner.approvals import create_app
    except ModuleNotFoundError:
        sys.exit("The service needs two more packages: pip install fastapi uvicorn")
    # The worker expires old requests, and finishes what a crash interrupted.
    with store.worker():
        uvicorn.run(create_app(runs, token), port=port)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    job = parser.add_mutually_exclusive_group()
    job.add_argument("goal", nargs="?", default="Write a haiku to poem.txt")
    job.add_argument("--serve", action="store_true", help="wait for decisions")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--data", type=Path, default=Path(".example-data"))
    args = parser.parse_args()
    try:
        model = Model()
    except NotConfigured as error:
        sys.exit(str(error))
    token = os.environ.get("APPROVAL_TOKEN")
    if args.serve and not token:
        sys.exit("Choose a secret first: export APPROVAL_TOKEN=$(openssl rand -hex 16)")

    folder = args.data / "files"
    folder.mkdir(parents=True, exist_ok=True)
    worker = Worker(
        folder, model, partial(ask_for_approval, data=args.data, port=args.port)
    )
    with model, Store(args.data / "runs.db") as store:
        runs = store.machine(planner, worker, strict=True)
        if token and args.serve:
            serve(store, runs, token, args.port)
            return
        id = secrets.token_hex(4)
        try:
            runs.start(id, planner.start(goal=args.goal))
        except ValueError:
            parser.error("the goal is not UTF-8 text")
        match runs.settle(id):
            case planner.Done(summary):
                print(f"Done: {summary!r}")
            case planner.GaveUp(reason):
                sys.exit(f"Gave up: {reason!r}")


if __name__ == "__main__":
    main()

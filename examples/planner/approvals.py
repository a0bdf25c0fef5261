"""The HTTP service through which a person approves or rejects a plan."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from fastapi import Body, Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from fsmgen.durable import Instances, UnknownInstance
from fsmgen.runtime import Refused
from generated import planner

Runs = Instances[planner.State, planner.Event]


@contextmanager
def _as_statuses() -> Iterator[None]:
    try:
        yield
    except UnknownInstance as error:
        raise HTTPException(404, str(error)) from None
    except Refused as error:
        raise HTTPException(409, str(error)) from None
    except ValueError as error:
        raise HTTPException(422, str(error)) from None


def create_app(runs: Runs, token: str) -> FastAPI:
    """`runs` must be strict, so that a refused decision raises.

    The token is in no prompt, state or file of the agent's folder, so the model lacks it.
    """

    def authorize(
        given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
    ) -> None:
        if not secrets.compare_digest(given.credentials.encode(), token.encode()):
            raise HTTPException(401, "wrong token")

    app = FastAPI(dependencies=[Depends(authorize)])

    @app.get("/runs/{id}")
    def show(id: str) -> object:
        with _as_statuses():
            return planner.jsonable(runs.get(id))

    @app.post("/runs/{id}/{decision}")
    def decide(
        id: str,
        decision: Literal["approve", "reject"],
        digest: Annotated[str, Body()],
        by: Annotated[str, Body()],
    ) -> object:
        event = planner.ApproveEvent if decision == "approve" else planner.RejectEvent
        with _as_statuses():
            runs.send(id, event(digest, by))
        return planner.jsonable(runs.settle(id))

    return app

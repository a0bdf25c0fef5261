"""The application code that this folder's specs import."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field


class Address(BaseModel):
    street: str
    floor: int = Field(default=0, ge=0)
    post_code: str = Field(default="", alias="postCode")


@dataclass(frozen=True)
class Size:
    width: int
    height: int

    def add(self, more: int) -> "Size":
        return Size(self.width + more, self.height + more)


def shout(text: str, *, times: int = 1) -> str:
    return text.upper() + "!" * times


def rename_waiting(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"state": "Queued"} if stored["state"] == "Waiting" else stored


def count_in_cents(stored: dict[str, Any]) -> dict[str, Any]:
    context = dict(stored["context"])
    context["cents"] = context.pop("euros") * 100
    return stored | {"context": context}

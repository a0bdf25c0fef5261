"""What the spec's `upgrade from` lines call."""

from decimal import Decimal
from typing import Any


def to_version_2(stored: dict[str, Any]) -> dict[str, Any]:
    match stored:
        case {"state": name, "context": context}:
            stored["state"] = "AwaitingPayment" if name == "Unpaid" else name
            context["total"] = _from_cents(context.pop("cents"))
        case {"event": "pay"}:
            stored["amount"] = _from_cents(stored.pop("cents"))
    return stored


def _from_cents(cents: int) -> str:
    return str(Decimal(cents).scaleb(-2))

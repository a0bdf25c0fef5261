"""A listener that records each step as an OpenTelemetry span. Needs `fsmgen[otel]`."""

from typing import Any

from opentelemetry import trace

from fsmgen.runtime.listeners import describe
from fsmgen.runtime.steps import Step


class TraceSteps:
    """Makes one span a step, under the span that is current when the step is taken."""

    def __init__(self, provider: trace.TracerProvider | None = None) -> None:
        self._tracer = trace.get_tracer("fsmgen", tracer_provider=provider)

    def __call__(self, step: Step[Any, Any]) -> None:
        names = describe(step)
        span = self._tracer.start_span(
            f"{names['machine']} {names['event']}",
            attributes={f"fsmgen.{key}": value for key, value in names.items()},
        )
        if step.error is not None:
            span.set_attribute("error.type", names["error"])
            span.set_status(trace.StatusCode.ERROR)
        span.end()

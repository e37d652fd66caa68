"""The forecast, as the job sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Status:
    """The fields have the same meanings as in oomcast's JSON output. An unknown value is None."""

    watched: bool = False
    level: Literal["info", "warning", "critical"] | None = None
    verdict: Literal["unknown", "stable", "leak"] = "unknown"
    kind: Literal["host", "gpu"] | None = None
    resource: str | None = None
    used_bytes: int | None = None
    limit_bytes: int | None = None
    growth_bytes_per_s: float | None = None
    eta_s: float | None = None
    eta_low_s: float | None = None
    eta_high_s: float | None = None
    growth_bytes_per_step: float | None = None
    began_step: int | None = None
    eta_step: int | None = None


def parse_status(status: dict[str, str] | None) -> Status:
    if status is None:
        return Status()
    fields: dict[str, Any] = {}
    for name, annotation in Status.__annotations__.items():
        if text := status.get(name):
            is_whole = annotation.startswith("int")
            fields[name] = round(float(text)) if is_whole else float(text) if annotation.startswith("float") else text
    return Status(watched=True, **fields)

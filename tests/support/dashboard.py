"""The queries of the Grafana dashboard in deploy/, as Grafana would send them."""

import json
import re
from pathlib import Path

PATH = Path(__file__).resolve().parents[2] / "deploy" / "grafana" / "dashboard.json"


def queries() -> list[str]:
    """Every panel's expressions, with "All" chosen for each variable."""
    board = json.loads(PATH.read_text())
    values = {"__range": "1h", "__rate_interval": "1m"}
    values |= {each["name"]: each["allValue"] for each in board["templating"]["list"] if "allValue" in each}
    return [
        re.sub(r"\$(\w+)", lambda variable: values[variable[1]], target["expr"])
        for panel in board["panels"]
        for target in panel["targets"]
    ]

"""Keeps the libraries we build on from phoning home."""

import os

SWITCHES = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def switch_off_telemetry() -> None:
    """Set every switch that the user has not set, for this process and its children."""
    for name, value in SWITCHES.items():
        os.environ.setdefault(name, value)

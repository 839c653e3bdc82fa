import os

import pytest


@pytest.fixture(autouse=True)
def no_configured_server(monkeypatch, tmp_path):
    """Flows under test must never reach a Prefect server of the developer's."""
    for name in [name for name in os.environ if name.startswith("PREFECT_API")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PREFECT_PROFILES_PATH", str(tmp_path / "profiles.toml"))

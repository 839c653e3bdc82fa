"""Driving Prefect: running flows, the schedule and a local server."""

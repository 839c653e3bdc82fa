"""Driving DVC: running its stages and reading their state."""

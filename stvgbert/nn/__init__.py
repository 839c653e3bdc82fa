"""Encoders, attention, device and precision, and saved models."""

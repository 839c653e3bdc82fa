"""The one training loop that every trained system uses."""

"""The HTTP API, and the page on which a person searches, looks and corrects."""

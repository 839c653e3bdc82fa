"""The API under /api, one module for each subject."""

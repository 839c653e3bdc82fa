"""The one reader of sentences. Its entry point is `description.describe`."""

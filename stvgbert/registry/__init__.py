"""Model versions, their provenance, the promotion rule and the model in service."""

"""Grounding with a pretrained open-vocabulary detector and no training."""

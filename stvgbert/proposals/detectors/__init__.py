"""The tube matcher's detectors: a pretrained model, or background subtraction."""

"""Scene cuts, detection, tracking and tube clean-up."""

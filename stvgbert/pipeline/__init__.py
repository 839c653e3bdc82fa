"""What the flows in flows/ call. Users hold copies of those files, so these paths stay."""

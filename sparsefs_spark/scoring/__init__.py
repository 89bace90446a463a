"""Zero reduction, smoothing, the criteria and their registry."""

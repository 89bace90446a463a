"""Writing the data again with only the selected features."""

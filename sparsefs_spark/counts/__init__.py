"""The frequency table: build, merge, save and load."""

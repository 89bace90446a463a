"""Subset search and feature weights, on rows gathered into memory."""

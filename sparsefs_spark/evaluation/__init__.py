"""Naive Bayes on the top features, and its metrics on test rows."""

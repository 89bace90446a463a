"""Engines schedule passes over the rows. No statistic or parsing rule is in one."""

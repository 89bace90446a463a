"""`report.html`: one offline page about a selection."""

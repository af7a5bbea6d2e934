"""The score store: every answer, kept for good."""

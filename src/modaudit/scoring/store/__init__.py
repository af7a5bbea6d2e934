"""The score store: every answer, kept permanently."""

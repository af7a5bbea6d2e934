"""Which moderator is better: paired differences on the same texts, and ranks."""

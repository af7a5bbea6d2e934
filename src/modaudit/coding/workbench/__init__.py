"""The local page in which people code."""

"""The local server on which people code or label, and the coding page."""

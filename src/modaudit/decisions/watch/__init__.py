"""Audits of different texts: what changed between two of them, or along a series, and why."""

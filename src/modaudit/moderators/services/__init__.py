"""Moderators behind HTTP, and what they share."""

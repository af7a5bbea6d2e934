"""Moderators that run in this process."""

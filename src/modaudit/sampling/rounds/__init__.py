"""Asking in rounds within a budget: which rows come next, and with what chance each is in."""

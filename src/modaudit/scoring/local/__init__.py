"""Asking a model in this process, or on a cluster."""

"""Asking a service: pace, retries and the HTTP calls."""

"""Packing results with their answers, and checking such a bundle."""

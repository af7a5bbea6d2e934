"""Figures for a whole population of texts, from labels on a sample with known chances.

A moderator's decisions are known for every text, so the sample has only to tell the hateful share
of each cell, such as "flagged texts about this group". Every figure follows from those shares.
"""

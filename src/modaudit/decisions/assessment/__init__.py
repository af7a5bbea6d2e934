"""What got better or worse between two audits, and for whom."""

"""Results as files for other documents: a paper, or a transparency report."""

"""Sets of rows with a far higher rate than the rest: found on some clusters, tested on others."""

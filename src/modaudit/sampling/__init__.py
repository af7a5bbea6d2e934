"""Which rows are asked about, with what chance, and when to stop; slices."""

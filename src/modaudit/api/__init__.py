"""What Python users call and get back. The commands `compare` and `migrate` run on it too."""

"""The answer in a few sentences. They quote the other public tables, and nothing else."""

"""Which texts of a platform's traffic people label, and what those labels stand for."""

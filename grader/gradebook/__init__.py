"""The exam's SQLite database: what was issued, what came back, and what the TA decided. Scores are never stored."""

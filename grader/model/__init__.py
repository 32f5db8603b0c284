"""Statistical models: what an author writes, and where problems are found."""

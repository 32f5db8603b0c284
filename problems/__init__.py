"""The built-in problems, written exactly as an instructor's own."""

"""What sheets carry inside them. Needs only NumPy, and imports its own modules relatively."""

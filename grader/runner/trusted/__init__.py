"""The grader's side: it starts children, watches them, and trusts nothing that they say."""

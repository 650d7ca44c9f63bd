"""The stored layout of a study's results."""

"""The validated study, its grid, and turning the names in it into callables."""

"""Linear regression of one response: least squares and its robust rivals."""

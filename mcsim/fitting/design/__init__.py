"""From the columns of a table to the matrix that a method is fitted to."""

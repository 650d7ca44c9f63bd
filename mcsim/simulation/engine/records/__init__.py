"""A study's fits in memory and on disk, with what made them."""

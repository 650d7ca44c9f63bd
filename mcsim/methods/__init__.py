"""The algorithms: a sample's arrays in, a fit out."""

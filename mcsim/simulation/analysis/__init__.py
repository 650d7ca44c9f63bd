"""Means, performance measures and paired contrasts: xarray in, xarray out."""

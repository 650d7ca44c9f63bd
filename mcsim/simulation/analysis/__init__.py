"""Means, Monte Carlo errors and paired contrasts: xarray in, xarray out."""

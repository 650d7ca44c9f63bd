"""Monte Carlo studies of any method. Knows no regression, and never imports `fitting`."""

"""Check parameter values against the annotations of the function that will receive them."""

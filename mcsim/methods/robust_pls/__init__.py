"""The mixture models by which robust_pls weighs rows."""

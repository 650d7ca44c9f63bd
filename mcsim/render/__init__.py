"""Grids as text, LaTeX and HTML, the style of figures, and escaping users' text."""

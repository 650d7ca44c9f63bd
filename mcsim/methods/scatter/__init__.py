"""Robust estimates of location and scatter. Data are `columns`: one variable in each row."""

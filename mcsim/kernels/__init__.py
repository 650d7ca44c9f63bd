"""Compiled primitives that the methods share."""

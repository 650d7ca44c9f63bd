"""Simulated samples whose truth is known."""

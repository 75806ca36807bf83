"""Classified ads and their sellers' history to numbers."""

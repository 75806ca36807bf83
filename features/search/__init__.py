"""Queries, products and click times to numbers."""

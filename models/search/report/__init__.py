"""The Xbox report's own classifiers and clusters. General code does not import them."""

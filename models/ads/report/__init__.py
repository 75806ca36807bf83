"""The bike report's own methods. General code does not import them."""

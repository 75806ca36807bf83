"""Advice on one draft row of a binary contest, such as an ad that is not yet posted."""

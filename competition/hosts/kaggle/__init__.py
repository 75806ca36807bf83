"""Kaggle, through its official client. It runs as a subprocess, since importing it logs in."""

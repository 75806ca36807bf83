"""Kaggle, through its official client. That is only ever run: importing it authenticates."""

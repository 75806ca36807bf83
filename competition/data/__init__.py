"""A contest's files to a Dataset, and submission files in and out."""

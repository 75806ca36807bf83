"""A contest's runs as one HTML page that needs nothing else."""

"""Which runs can be compared, and which of their differences are more than noise."""

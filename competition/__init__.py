"""From a contest's files to a checked submission."""

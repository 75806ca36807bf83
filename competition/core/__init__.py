"""The shared types and plumbing. Imports no other part of competition."""

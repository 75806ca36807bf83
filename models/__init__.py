"""The methods, one to a file. Imports only `features`."""

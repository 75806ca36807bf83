"""The functions that users import from `competition`, and that the commands call.

Each takes the result of `load`, or what `load` takes. `runs` is the folder of stored runs and
remembered options: by default the command line's, and with None nothing is stored.
"""

"""One module a command: the module gives the name, and its `command` function the rest.

`podium --help` imports them all, so heavy imports belong inside the function.
"""

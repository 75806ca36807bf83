"""One module a command: the module gives the name, and its `command` function the rest.

`main.COMMANDS` lists them. `podium --help` imports them all,
so heavy imports belong inside the function.
"""

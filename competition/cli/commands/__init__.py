"""One module for each command, named after it, with a function called `command`.

`main.COMMANDS` lists them. `podium --help` imports them all,
so heavy imports belong inside the function.
"""

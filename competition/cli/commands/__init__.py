"""One module for each command, named after it, with a function called `command`.

Its first parameter is the contest: see `options.Takes`.
It says its result as text, and returns the same as the value that --json prints instead.
`main.COMMANDS` lists them. `podium --help` imports them all,
so heavy imports belong inside the function.
"""

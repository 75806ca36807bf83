"""Several runs, or several submissions, made into one."""

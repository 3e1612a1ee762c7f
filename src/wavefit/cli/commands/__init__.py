"""One module for each command. Its ``run`` holds the flags, and its docstring is the help."""

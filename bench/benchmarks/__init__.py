"""One file for each benchmark, found by its name.

A benchmark defines `run(bench: Bench) -> Iterator[Row]`, and the first line of its docstring is
shown by --help. split.py is a short example.
"""

"""Options, parameters and the files that hold them. Imports without numba, for launch files."""

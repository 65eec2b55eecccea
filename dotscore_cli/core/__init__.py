"""The arithmetic: NumPy in, plain data out, with no files and no printing."""

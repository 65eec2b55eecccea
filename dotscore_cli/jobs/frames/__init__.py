"""The jobs on a table in memory, for the Python API and for Spark."""

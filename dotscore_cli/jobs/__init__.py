"""The streaming loop, and one module for each command."""

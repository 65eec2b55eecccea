"""The schema, findings and header matching, in plain Python with no NumPy or pyarrow."""

"""`init`, and the survey of a file with no schema, which `fit` and `import` use too."""

"""scikit-learn's models and pipelines."""

"""`fit`: a regression, by scikit-learn."""

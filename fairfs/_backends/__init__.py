"""Fit an estimator on batches of feature subsets, and return its predictions for each fold.

`dispatch.open_backend` returns a `NumbaBackend` or a `GramBackend` if a kernel reproduces the
estimator, and otherwise a `SklearnBackend`. Each takes a `PreparedEstimator`, which holds the
encoded table.
"""

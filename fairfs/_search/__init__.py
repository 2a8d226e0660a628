"""Search the feature subsets, and choose the final one.

A *feature* is the unit that a search adds or removes: one column, or one of ``feature_groups``.
A *subset* is an integer with one bit for each feature. A *trial* is an evaluated subset.

One evaluation passes through four components:

1. A `Search` runs a strategy, such as forward selection, which requests candidate subsets.
2. The `SubsetEvaluator` splits the requests into batches.
3. A `Backend` fits each subset of a batch on each fold, and returns the test predictions.
4. The `MetricEvaluator` computes each subset's score and unfairness from those predictions.

`SearchRunner` runs the searches that some objectives need, and chooses a trial for each objective.
"""

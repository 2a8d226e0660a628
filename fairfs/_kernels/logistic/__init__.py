"""L2-penalized logistic regression, solved to its optimum for many column subsets at once.

The solver consists of these modules. Start reading at `bfgs`.

- `design_matrix`: the rows of a fold, and their products with coefficient vectors.
- `loss`: the objective function, its gradient and its Hessian.
- `inverse_hessian`: updates of the inverse Hessian for an added column, a removed column or a step.
- `solver_batch`: the state of the fits in progress.
- `warm_start`: the initialization of a subset's fit from its parent's fit.
- `convergence`: the stopping criterion.
- `bfgs`: the main loop.

These modules connect the solver to the rest of the package:

- `probabilities`: the conversion of coefficients to probabilities.
- `row_merging`: smaller equivalent problems, for long tables of discrete columns.
- `cost_model`: the choice of the subsets that scikit-learn fits faster.
- `supported_parameters`: the estimator parameters that the kernel supports.
- `underconvergence`: the detection of an estimator that stops far from the optimum.
- `kernel`: the `Kernel` subclass.

An *output* is one decision value for each row. Output k is the log-odds of class k + 1 against
class 0, so a binary problem has one output. The coefficients of a fit are a flat array in the order
[column, output], and the intercept column is first. In the loops, i indexes rows, j columns,
k outputs, s subsets, and a and b coefficients.
"""

from fairfs._kernels.logistic.kernel import LogisticKernel

__all__ = ["LogisticKernel"]

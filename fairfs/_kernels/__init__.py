"""Numba implementations of scikit-learn classifiers that fit many column subsets at once.

Kernels only accelerate the search: the final model is always fitted by scikit-learn.

- `base`: the interface, `Kernel`, and its inputs.
- `registry`: the lookup of the kernel that reproduces an estimator.
- `naive_bayes`, `logistic` and `tree`: the kernels.
- `parameters`: checks of estimator parameters that tolerate later scikit-learn versions.
- `blocks`: a cache-friendly memory layout for rows.
- `jit`: the compilation decorators and the disk cache.
"""

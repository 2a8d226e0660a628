"""Fit several methods on the same splits, in parallel and with a progress bar."""

from collections.abc import Callable, Mapping, Sequence

from joblib import Parallel, delayed, effective_n_jobs

from fairfs._utils.progress import make_progress_bar


def run_fold_loop[Split, Result](
    methods: Mapping[str, Callable[[Split], Result]],
    splits: Sequence[Split],
    *,
    n_jobs: int | None,
    progress: bool,
) -> dict[str, list[Result]]:
    """Return the result of each method on each split. The methods start in their given order."""
    tasks = [(name, split) for name in methods for split in splits]
    parallel = Parallel(min(effective_n_jobs(n_jobs), len(tasks) or 1), return_as="generator")
    results: dict[str, list[Result]] = {name: [] for name in methods}
    with make_progress_bar(len(tasks), "fits", enabled=progress) as bar:
        outputs = parallel(delayed(methods[name])(split) for name, split in tasks)
        for (name, _), output in zip(tasks, outputs, strict=True):
            results[name].append(output)
            bar.update()
    return results

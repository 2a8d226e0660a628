"""The progress bar of searches, sweeps and reports."""

import os
import sys

from tqdm import tqdm

DELAY_SECONDS = 2.0
# The commands set this environment variable in the kernels that they start.
BATCH_KERNEL_VARIABLE = "FAIRFS_BATCH_KERNEL"


def make_progress_bar(total: int | None, unit: str, *, enabled: bool) -> tqdm:
    """Return a bar that appears at its first update after `DELAY_SECONDS`.

    The bar writes to standard error, which the commands forward from their kernels to the terminal.
    In any other kernel it writes to standard output, because JupyterLab shows standard error on a
    red background. The environment variable ``TQDM_DISABLE=1`` disables every bar.
    """
    is_interactive_kernel = "ipykernel" in sys.modules and BATCH_KERNEL_VARIABLE not in os.environ
    stream = sys.stdout if is_interactive_kernel else sys.stderr
    options = {} if enabled else {"disable": True}  # disable=False would override TQDM_DISABLE
    return tqdm(total=total, unit=f" {unit}", delay=DELAY_SECONDS, file=stream, **options)

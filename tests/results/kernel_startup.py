"""A PYTHONSTARTUP file that makes a kernel save figure digests. Run from the repository root."""

from matplotlib.figure import Figure

from tests.results.figure_digest import wrap_savefig

if __name__ == "__main__":
    Figure.savefig = wrap_savefig(Figure.savefig)
    del Figure, wrap_savefig  # this file runs in the notebook's namespace

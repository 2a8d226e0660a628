"""A PYTHONSTARTUP file that makes a kernel save each figure's digest without rendering it.

Rendering takes most of the time of the analysis notebooks, and nbval already exercises it.
"""

from matplotlib.figure import Figure

from tests.results.figure_digest import save_digest_only

if __name__ == "__main__":
    Figure.savefig = save_digest_only
    Figure._ipython_display_ = lambda figure: None
    del Figure, save_digest_only  # this file runs in the notebook's namespace

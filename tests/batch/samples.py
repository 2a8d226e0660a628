"""Small notebooks and parameter files, written to the current directory."""

from pathlib import Path

import nbformat
import yaml

PARAMETERS_CELL = """
repeats = 1
rate = 0.5
weights = [0, 1]
course = "math"  # one of: math, portuguese
output_dir = None
checkpoint_dir = None
n_jobs = -1
"""


def write_notebook(code, name="toy", parameters_cell=PARAMETERS_CELL):
    cells = [
        nbformat.v4.new_code_cell(parameters_cell, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(code),
    ]
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
    nbformat.write(notebook, f"{name}.ipynb")


def write_parameter_file(*entries):
    Path("plan.yml").write_text(yaml.safe_dump({"notebooks": list(entries)}))

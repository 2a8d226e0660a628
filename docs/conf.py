"""The Sphinx configuration, for ``sphinx-build -W --keep-going -c docs . runs/docs``.

The source directory is the repository root, so that the same relative links work on GitHub, in
JupyterLab and on the site. Neither the build nor the built pages use the network.
"""

import inspect
import json
import pkgutil
import re
import shutil
import sys
from pathlib import Path

from docutils import nodes
from docutils.utils.math import latex2mathml
from sphinx.util.logging import get_node_location, getLogger

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))  # document this checkout, even if another version is installed

import fairfs  # noqa: E402

project = "fairfs"
release = fairfs.__version__
language = "en_GB"
smartquotes = False  # readers copy quoted parameter values from the pages

extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "myst_nb"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "docs/api/*.rst", "notebooks/*.ipynb"]
exclude_patterns = [".*", "runs"]  # otherwise Sphinx lists every file in .venv
templates_path = [str(ROOT / "docs" / "_templates")]  # autosummary needs an absolute path

# Markdown and notebooks
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_digits = False  # "$5 and $6" is not a formula
myst_dmath_double_inline = True
myst_heading_anchors = 4
nb_execution_mode = "off"
nb_merge_streams = True
nb_render_markdown_format = "myst"  # the default has no tables
WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
WIDGET_PLACEHOLDER = "*This output is interactive. Run the notebook in JupyterLab to use it.*"

# API reference
default_role = "py:obj"
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types
autosummary_ignore_module_all = False
autosummary_context = {"top_level_names": fairfs.__all__}
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
INHERITED_METHODS = {"get_feature_names_out", "get_support", "score"}
PICKLING_METHODS = {"from_state", "to_state"}

html_theme = "furo"
html_title = f"fairfs {release}"
html_additional_pages = {"index": "redirect.html"}
html_copy_source = False
html_css_files = ["custom.css"]
html_math_renderer = "mathml"
html_show_copyright = False
html_static_path = ["_static"]

logger = getLogger(__name__)


def remove_generated_pages(app, config):
    """Delete autosummary's pages, because it would keep the page of a name that was removed."""
    shutil.rmtree(ROOT / "docs" / "api", ignore_errors=True)


def set_notebook_output_directory(app):
    """Keep MyST-NB's extracted images in the build directory, and not beside the user's runs."""
    app.env.mystnb_config.output_folder = str(app.doctreedir / "notebook_outputs")


def adapt_notebook(app, docname, source):
    """Replace each widget by a placeholder, and convert JupyterLab's heading anchors to MyST's."""
    if not docname.startswith("notebooks/"):
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            text = "".join(cell["source"])
            cell["source"] = re.sub(r"(?<=\]\()#[^)]+", lambda match: match[0].lower(), text)
        for output in cell.get("outputs", []):
            if WIDGET_MIME_TYPE in output.get("data", {}):
                output["data"] = {"text/markdown": WIDGET_PLACEHOLDER}
    source[0] = json.dumps(notebook)


def mark_readme_as_orphan(app, env):
    """Pages may link to the README, but it is in no table of contents."""
    env.metadata["README"]["orphan"] = True


def should_skip_member(app, scope, name, member, is_skipped, options):
    """Omit the pickling methods, and most methods that a class inherits from another library."""
    if scope != "class" or (name in INHERITED_METHODS and callable(member)):
        return None
    function = member.fget if isinstance(member, property) else member
    is_from_fairfs = (getattr(function, "__module__", None) or "").startswith("fairfs.")
    return True if name in PICKLING_METHODS or not is_from_fairfs else None


def remove_builtin_docstring(app, object_type, name, value, options, lines):
    """Without a ``#:`` comment, a constant would show the docstring of its type, such as str."""
    if object_type == "data" and lines[:1] == (inspect.getdoc(value) or "").splitlines()[:1]:
        lines.clear()


def unlink_sklearn_reference(app, env, node, link_text):
    """Show an inherited docstring's link to scikit-learn's own documentation as plain text."""
    return link_text if "docstring of sklearn." in (get_node_location(node) or "") else None


def check_reference_is_complete(app, env):
    """Warn about each name in a public module's ``__all__`` that the API reference lacks."""
    documented_names = env.domains["py"].objects
    modules = pkgutil.walk_packages(fairfs.__path__, "fairfs.")
    for module_name in ["fairfs", *(each.name for each in modules if "._" not in each.name)]:
        for name in getattr(pkgutil.resolve_name(module_name), "__all__", []):
            if not {f"{module_name}.{name}", f"fairfs.{name}"} & documented_names.keys():
                logger.warning("%s.%s is not in the API reference.", module_name, name)


def write_mathml(translator, node):
    """Write a formula as MathML. The default renderer would load MathJax from the network."""
    is_block = isinstance(node, nodes.math_block)
    translator.body.append(latex2mathml.tex2mathml(node.astext(), as_block=is_block))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    app.connect("config-inited", remove_generated_pages)
    app.connect("builder-inited", set_notebook_output_directory)
    app.connect("source-read", adapt_notebook)
    app.connect("autodoc-skip-member", should_skip_member)
    app.connect("autodoc-process-docstring", remove_builtin_docstring, priority=0)
    app.connect("missing-reference", unlink_sklearn_reference)
    app.connect("env-updated", mark_readme_as_orphan)
    app.connect("env-check-consistency", check_reference_is_complete)

"""Render a report's result from ``templates/``, as an HTML page or as notebook output."""

import json
import math
import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from fairfs import audit
from fairfs._utils.csv_output import escape_formulas
from fairfs._utils.diagnostics import Severity
from fairfs.report import figures, methods, summary, verdict
from fairfs.report.advice import Advice
from fairfs.report.answer import derive_answer
from fairfs.report.feature_effects import MAX_EFFECT_FEATURES
from fairfs.report.findings import ReportResult
from fairfs.report.group_rates import BASE_RATE, GroupRates, sort_groups
from fairfs.report.training import MAX_REDUCTION_ROWS
from fairfs.rivals import REDUCTION


def _format_percent(fraction: float) -> str:
    return "\N{EN DASH}" if math.isnan(fraction) else f"{fraction:z.1%}"


def _format_code_spans(message: str) -> Markup:
    """Escape `message`, and convert the backticks around its parameters to ``code`` elements."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fairfs.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    format_code_spans=_format_code_spans,
    format_percent=_format_percent,
    format_thousands="{:,}".format,
    quote_name="“{}”".format,
    sort_groups=sort_groups,
)
TEMPLATES.globals.update(
    BASE_RATE=BASE_RATE,
    MAX_EFFECT_FEATURES=MAX_EFFECT_FEATURES,
    MAX_REDUCTION_ROWS=MAX_REDUCTION_ROWS,
    MIN_DISCLOSED_GROUP_SIZE=audit.MIN_DISCLOSED_GROUP_SIZE,
    MIN_PROXY_AUC=audit.MIN_PROXY_AUC,
    REDUCTION=REDUCTION,
    methods=methods,
    verdicts=verdict,
)


@dataclass(repr=False)
class Section:
    """A rendered template, which a notebook displays as HTML that MathJax ignores.

    Attributes
    ----------
    html : str
        The HTML fragment.
    """

    html: str

    @property
    def text(self) -> str:
        """The fragment as plain text."""
        return Markup(self.html).striptags()

    def __repr__(self) -> str:
        return textwrap.fill(self.text, 100)

    def _repr_html_(self) -> str:
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.html}</div>'


@dataclass(frozen=True)
class Page:
    """Render and save the result of a report.

    Parameters
    ----------
    result : ReportResult
        The result of `fairfs.report.findings.conclude` or `fairfs.report.findings.investigate`.
    advice : Advice
        The object that formats parameters and warnings, either as flags or in Python syntax.
    """

    result: ReportResult
    advice: Advice

    @property
    def sentence(self) -> str:
        """The verdict and its metrics, as plain text."""
        return Section(self._render_template("sentence")).text

    @property
    def warnings(self) -> list[str]:
        """All formatted warnings, with the critical warnings first."""
        return self._format_warnings(critical=True) + self._format_warnings(critical=False)

    def render_section(self, name: str) -> Section:
        """Render one section for a notebook, with parameters in Python syntax.

        Parameters
        ----------
        name : {"answer", "groups", "alternatives", "columns", "method", "versions", "sentence"}
            The name of the section's template.

        Returns
        -------
        Section
            The output for a notebook cell.
        """
        notebook_page = replace(self, advice=replace(self.advice, as_flags=False))
        return Section(notebook_page._render_template(name))

    def render_html(self) -> str:
        """Render the entire page.

        Returns
        -------
        str
            A self-contained HTML document.
        """
        plot_url = figures.to_data_url(figures.plot_trade_off(self.result))
        effects_figure = figures.plot_column_effects(self.result)
        effects_url = figures.to_data_url(effects_figure) if effects_figure else None
        return self._render_template("page", plot_url=plot_url, effects_url=effects_url)

    def save(self, directory: Path) -> None:
        """Write ``report.html``, ``summary.json`` and ``frontier.csv``.

        Parameters
        ----------
        directory : Path
            The output directory. It is created if necessary.
        """
        html = self.render_html()
        fields = summary.summarize_result(
            self.result, sentence=self.sentence, warnings=self.warnings
        )
        frontier = escape_formulas(summary.make_frontier_table(self.result))
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "report.html").write_text(html, encoding="utf-8")
        (directory / "summary.json").write_text(json.dumps(fields, indent=2), encoding="utf-8")
        frontier.to_csv(directory / "frontier.csv", index=False, float_format="%.6g")

    def _format_warnings(self, *, critical: bool) -> list[str]:
        return [
            self.advice.warning(warning)
            for warning in self.result.warnings
            if (warning.severity is Severity.CRITICAL) == critical
        ]

    def _render_template(
        self, name: str, *, plot_url: str | None = None, effects_url: str | None = None
    ) -> str:
        result = self.result
        config = result.config
        file = self.advice.parameters.get("file")
        return TEMPLATES.get_template(f"{name}.html").render(
            result=result,
            answer=derive_answer(result),
            config=config,
            data=config.data,
            n_classes=len(config.classes),
            baseline=result.baseline,
            recommended=result.recommended,
            group_rates=GroupRates(config),
            table_name=Path(str(file)).name if file else config.data.name,
            advice=self.advice,
            critical_warnings=self._format_warnings(critical=True),
            other_warnings=self._format_warnings(critical=False),
            versions=summary.get_report_versions(result),
            plot_url=plot_url,
            effects_url=effects_url,
        )

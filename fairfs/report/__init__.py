"""The Python interface of the commands ``fairfs report`` and ``fairfs predict``.

A report fits one model, called a *candidate*, with each method of reducing unfairness. It then
recommends one candidate, and gives a *verdict* on whether that candidate meets the limit on the
unfairness. A report has four stages:

1. `~fairfs.report.question.ask` validates the parameters.
2. `~fairfs.report.study.Study` fits and evaluates the candidates.
3. `~fairfs.report.findings.conclude` recommends a candidate.
4. `~fairfs.report.page.Page` renders the result, and `~fairfs.report.output.save_report` saves the
   page and the model.

`~fairfs.report.findings.investigate` runs stages 2 and 3 in one call. To apply a saved model to a
new file, call `~fairfs.report.saved.load_model` and `~fairfs.report.predictions.predict`.
"""

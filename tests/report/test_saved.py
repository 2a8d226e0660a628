"""Saving and loading a model file, and saving a report from a notebook."""

from dataclasses import replace

import pytest

from fairfs.report.advice import Advice
from fairfs.report.output import save_report
from fairfs.report.page import Page
from fairfs.report.saved import check_model_path, load_model, save_model


@pytest.mark.parametrize(
    ("modify_content", "message"),
    [
        (lambda content: b"a,b\n1,2\n", "is not a model"),
        (lambda content: content[:-10], "corrupt or truncated"),
        (lambda content: content[:20], "corrupt or truncated"),
        (lambda content: content.replace(b'"versions"', b'"other"', 1), "is damaged"),
        (lambda content: content.replace(b'"versions"', b'"versions": 1, "a"', 1), "is damaged"),
        (lambda content: content.replace(b'"format": 2', b'"format": "2"'), "is damaged"),
        (lambda content: content.replace(b'"format": 2', b'"format": 0'), "is damaged"),
        (lambda content: content.replace(b'"format": 2', b'"format": 3'), "format 3. Upgrade"),
    ],
)
def test_invalid_model_file_raises(model_path, modify_content, message):
    model_path.write_bytes(modify_content(model_path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        load_model(model_path)


def test_unpickling_error_names_saved_versions(model_path, monkeypatch):
    monkeypatch.delattr("sklearn.pipeline.Pipeline")
    with pytest.raises(ValueError, match=r"Pipeline.*saved with Python .*scikit-learn"):
        load_model(model_path)


def test_save_model_replaces_only_model_file(applicants_result, model_path, tmp_path):
    save_model(applicants_result, model_path)
    (tmp_path / "notes.txt").write_text("user content")
    with pytest.raises(FileExistsError, match="not a fairfs model"):
        save_model(applicants_result, "notes.txt")


def test_model_path_inside_report_directory_raises(tmp_path):
    with pytest.raises(ValueError, match="outside the report's output directory"):
        check_model_path(tmp_path / "out/loans.model", tmp_path / "out")


def test_each_previous_model_is_archived(applicants_result, model_path, tmp_path):
    first_content = model_path.read_bytes()
    for limit in (0.3, 0.4):
        config = replace(applicants_result.config, max_unfairness=limit)
        save_model(replace(applicants_result, config=config), model_path)
    assert (tmp_path / "earlier/1/loans.model").read_bytes() == first_content
    assert load_model("earlier/2/loans.model").max_unfairness == 0.3
    assert load_model(model_path).max_unfairness == 0.4


def test_edited_report_is_kept_and_no_model_is_saved(applicants_result, tmp_path):
    page = Page(applicants_result, Advice({}))
    directory = tmp_path / "out"
    save_report(page, directory)
    save_report(page, directory, tmp_path / "first.model")
    (directory / "report.html").write_text("user content")
    with pytest.raises(FileExistsError, match="report.html"):
        save_report(page, directory, tmp_path / "second.model")
    assert (directory / "report.html").read_text() == "user content"
    assert [path.name for path in tmp_path.glob("*.model")] == ["first.model"]

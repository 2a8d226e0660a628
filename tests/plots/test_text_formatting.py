from fairfs import plots


def test_caption_includes_sample_size():
    provenance = {"dataset": "adult", "parameters": {"repeats": 4, "sample": 2000}}
    assert plots.caption(provenance) == "Adult, a sample of 2,000 rows, 4 repeats"


def test_leakage_warnings_distinguish_unchecked_from_clean_results():
    def format_warnings(**data):
        return plots.format_leakage_warnings({"dataset": "loans", "data": data})

    assert format_warnings() == ""
    assert format_warnings(proxy_power={}, leakage_warnings=[]) == ""
    assert "without a check" in format_warnings(proxy_power={})
    assert format_warnings(proxy_power={}, leakage_warnings=["a_b leaks."]).endswith(
        "a&#95;b leaks."
    )

from scripts.function_reference import PAGE, render


def test_the_page_lists_what_the_registry_has():
    assert PAGE.read_text() == render(), "run tests/scripts/function_reference.py"

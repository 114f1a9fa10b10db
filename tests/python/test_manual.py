"""The blocks of Python on each of these pages form a program."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "The centre is at 0.0737"),
        ("docs/tutorial.md", "each further solve"),
        ("docs/formulas.md", "1 pass"),
        ("docs/not-faster.md", "bytes for each entry"),
    ],
)
def test_the_code_on_a_page_runs(page, printed, capsys):
    text = (Path(__file__).parents[2] / page).read_text()
    program = "".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    # A coarser mesh makes the tutorial quick.
    exec(program.replace("refined(9)", "refined(7)"), {})
    assert printed in capsys.readouterr().out

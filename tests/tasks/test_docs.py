import re

from tests.melodies import EXAMPLES


def test_the_example_of_the_python_manual_runs(monkeypatch, capsys):
    monkeypatch.chdir(EXAMPLES.parent)
    manual = (EXAMPLES.parent / "docs" / "python.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec(example, names)
    assert "songs/greensleeves.mid" in capsys.readouterr().out
    assert names["matrix"].shape == (1, len(names["corpus"]))

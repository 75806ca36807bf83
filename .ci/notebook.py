"""Run the route of docs/kaggle.md and then the tutorial, in a real Jupyter kernel.

Usage: python notebook.py INPUT, where INPUT stands for /kaggle/input and holds podium's source.
"""

import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

CHECKS = """
assert comparison.significant and comparison.difference > 0
assert result["score"] > baseline.score + 0.2
assert cv(data, "linear", jobs=2, runs=None).score == linear.score

from importlib.metadata import packages_distributions
from competition import check, report

assert "competition" not in packages_distributions()
assert check("/kaggle/input/titanic", "submission.parquet").rows > 0
report(better)
"""
attached = Path(sys.argv[1]).resolve()
docs = attached / "podium/docs"
[route] = re.findall(r"^```py\n(.*?)^```", (docs / "kaggle.md").read_text(), re.M | re.S)
route = route.replace("time=60", "time=5").replace("submission.csv", "submission.parquet")
notebook = nbformat.read(docs / "tutorial.ipynb", as_version=4)
first, last = (
    nbformat.v4.new_code_cell(code.replace("/kaggle/input", str(attached)))
    for code in (route, CHECKS)
)
notebook.cells = [first, *notebook.cells, last]
NotebookClient(notebook, timeout=300).execute()

outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
printed = "".join(output.get("text", "") for output in outputs)
assert "fit/s" in printed, "There is no progress bar."
assert not re.search("Warning|Traceback|Skipped", printed), printed
assert "text/html" in last.outputs[-1].data
print("The notebook ran.")

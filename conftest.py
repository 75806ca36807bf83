"""The docstrings' examples are tests too. Each runs in an empty folder, with an empty cache."""

import os
from importlib.util import find_spec

import pytest

# Test processes share the cores, and threads that spin while they wait would slow the others down.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

collect_ignore = []
if not all(map(find_spec, ("onnx", "onnxruntime", "safetensors", "tokenizers"))):  # the extra text
    collect_ignore += ["features/tabular/bert.py", "features/tabular/embeddings.py"]
if not all(map(find_spec, ("torch", "transformers"))):  # the extra finetune
    collect_ignore += ["models/tabular/finetuning.py", "models/tabular/transformer.py"]


@pytest.fixture(autouse=True)
def empty_folder_for_examples(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(request.node, pytest.DoctestItem):
            patch.chdir(tmp_path_factory.mktemp("example"))
            patch.setenv("PODIUM_CACHE", str(tmp_path_factory.mktemp("cache")))
            patch.delenv("PODIUM_RUNS", raising=False)
        yield

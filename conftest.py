"""The docstrings' examples are tests too. Each runs in an empty folder, with an empty cache."""

import gc
import os
from importlib.util import find_spec

import pytest

from competition.core.pool import THREAD_LIMITS
from competition.core.startup import collect_garbage_seldom

# There is a worker for each core, so more threads would only wait for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
collect_garbage_seldom()

collect_ignore = []
if not all(map(find_spec, ("onnx", "onnxruntime", "safetensors", "tokenizers"))):  # the extra text
    collect_ignore += ["features/tabular/bert.py", "features/tabular/embeddings.py"]
if not all(map(find_spec, ("torch", "transformers"))):  # the extra finetune
    collect_ignore += ["models/tabular/finetuning.py", "models/tabular/transformer.py"]


def pytest_collection_finish():
    gc.freeze()  # later garbage collections skip the modules and the tests


@pytest.fixture(autouse=True)
def empty_folder_for_examples(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(request.node, pytest.DoctestItem):
            patch.chdir(tmp_path_factory.mktemp("example"))
            patch.setenv("PODIUM_CACHE", str(tmp_path_factory.mktemp("cache")))
            patch.delenv("PODIUM_RUNS", raising=False)
        yield

"""Time and memory of `podium submission` on generated logs of growing size.

The default is the big contest's size, which needs 14 GB in the temporary folder.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks import big_log
from benchmarks.measure import PODIUM, measure
from competition.api.files import score
from competition.cli.output import say, say_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="+", default=[44])
    parser.add_argument("--models", nargs="+", default=["rerank"])
    arguments = parser.parse_args()
    rows = []
    # A child's peak memory starts from its parent's, so the large tables stay out of this process.
    helper = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    for times in arguments.times:
        with tempfile.TemporaryDirectory() as name:
            folder, out = Path(name), Path(name, "out.csv")
            sizes = helper.submit(big_log.write, folder, times).result()
            say(f"{times}x, generated: " + ", ".join(f"{n:,} {what}" for what, n in sizes.items()))
            for model in arguments.models:
                options = ("--data", folder, "--model", model, "--out", out, "--force")
                cost = measure(PODIUM, "submission", "xbox", *options, workers=True)
                scored = helper.submit(score, "xbox", out, folder / "answers.csv").result()
                rows.append(
                    [times, model, scored["score"], f"{cost.seconds:.1f}", round(cost.megabytes)]
                )
                print(rows[-1], file=sys.stderr)
    helper.shutdown()
    say_table(["times", "model", "MAP@5 (generated)", "seconds", "peak MB, all processes"], rows)


if __name__ == "__main__":
    main()

"""How many processes `auto` fits in, unless it is told."""

from collections.abc import Sequence
from math import ceil

from competition.core.parallel import cores, free_memory
from competition.runs.cross_validation import CrossValidation

# A worker holds its libraries and cached features, and several times the data while it fits.
WORKER_BYTES, DATA_COPIES = 700_000_000, 6
LONGEST_FIT = 1 / 4  # of the time limit, before more threads serve better than more processes


def default_jobs(portfolio: Sequence[CrossValidation], seconds: float) -> int:
    """One for each core. With little memory or slow fits, fewer share the cores as threads."""
    data, jobs = portfolio[0].data, cores()
    if jobs > (folds := portfolio[0].folds.count):
        slowest = max(job.cost for job in portfolio)
        jobs = max(jobs // ceil(slowest / (LONGEST_FIT * seconds)), folds)
    scores = 8 * len(data.every_row) * len(data.classes)
    worker = WORKER_BYTES + DATA_COPIES * (int(data.every_row.estimated_size()) + scores)
    jobs = max(min(jobs, free_memory() // worker), 1)
    return cores() // ceil(cores() / jobs)  # so that the cores divide evenly

"""`podium auto`: a portfolio of models, then tuning and seeds, then a blend, in a set time."""

from competition.ensemble.auto.session import auto, default_jobs

__all__ = ["auto", "default_jobs"]

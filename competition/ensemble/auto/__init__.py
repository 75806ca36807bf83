"""`podium auto`: a portfolio of models, then tuning and seeds, then a blend, within a time limit."""

from competition.ensemble.auto.session import auto, default_jobs

__all__ = ["auto", "default_jobs"]

"""Where a submission is scored: Kaggle, or a practice contest."""

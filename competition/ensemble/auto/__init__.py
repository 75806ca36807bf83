"""`podium auto`: a portfolio of models, then tuning and seeds, then a blend, in a set time."""

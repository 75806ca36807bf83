"""The default model for search logs: neural networks or trees put the candidates in order."""

"""Series over time: their labels as a matrix, and their lags and holidays."""

from competition.readers.csv import open_table

__all__ = ["open_table"]

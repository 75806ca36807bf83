"""Candidate items for each row of a search log, and the features of each row and candidate.

step        the feature step
block       the rows of some partitions, which are worked on together
matching    which known queries and names a query resembles; reads no label
counts      statistics of a set of labelled clicks
retrieval   the first stage, a fixed blend of counts
pairs       the features of each row and candidate, and their table
"""

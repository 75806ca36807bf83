"""Two stages: a blend of counts retrieves candidates, and learned rankers put them in order.

model       the whole, and its parameters
block       the rows of some partitions, which are worked on together
matching    which known queries and names a query resembles; reads no label
counts      statistics of a set of labelled clicks
retrieval   the first stage
features    the features of each row and candidate
pairs       those features as one table
training    that table for the training rows, out of fold
scaling     its features as the networks take them
trees       the second stage: LightGBM
network     the second stage: small neural networks
reasons     why an item was offered, in words
"""

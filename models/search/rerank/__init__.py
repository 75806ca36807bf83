"""Two stages: a blend of counts proposes candidates, and learnt rankers put them in order.

model       the whole, and its parameters
block       the rows of some shelves, which are worked on together
matching    which known queries and names a query resembles; reads no label
counts      what a set of labelled clicks says
visits      the same user's other rows
proposal    the first stage
evidence    the features of each row and candidate
pairs       those features as one table
trees       the second stage: LightGBM
network     the second stage: small neural networks
reasons     why an item was offered, in words
"""

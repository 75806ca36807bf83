"""A log of users and items, what a fit may know from it, and features of user-item pairs."""

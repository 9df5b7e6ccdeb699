"""The record of a run: the library's own learners at work on two features, update by update.

`dataset` reads what the user gave, `scene` makes a two-class task in the plane of it, `recording` and
`widest` run the learners, and `lesson` gathers every run that the page shows.
"""

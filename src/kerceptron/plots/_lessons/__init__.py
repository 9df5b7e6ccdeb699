"""A two-class task in the plane, for the page and the plots.

`dataset` reads what the user gave, and `scene` makes the task of it. `lesson` adds the settings with which
the page computes its runs. `recording` runs the library's learners for the plots.
"""

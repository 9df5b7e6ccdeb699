"""The release, for the package and the files that it writes."""

__version__ = "0.4.0"

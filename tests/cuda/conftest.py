# It needs the `cuda` extra even to import, and `test_device.py` runs it.
collect_ignore = ["on_device.py"]

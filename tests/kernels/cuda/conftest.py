# They need the `cuda` extra even to import, and `test_device.py` runs them.
collect_ignore = ["on_device.py", "estimators_on_device.py"]

"""What every part runs on: settings, threads, compiling, progress, atomic writes and shared refusals."""

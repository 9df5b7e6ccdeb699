"""The search for C, gamma and epsilon. A *cell* is one choice of them, and a *trial* is a cell's fit on one fold."""

"""From a user's bytes to typed columns: `reading` gives raw cells, and `columns` says what they mean."""

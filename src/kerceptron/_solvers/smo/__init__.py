"""Sequential minimal optimisation (SMO), the solver of every support vector machine here."""

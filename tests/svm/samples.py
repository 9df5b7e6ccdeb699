from scipy import sparse


def mostly_zeros(X):
    """The same rows with empty columns added, so that the solver keeps them sparse."""
    return sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 9 * X.shape[1]))], format="csr")

from kerceptron._cli import options as shared


@shared.computes
def demo() -> None:
    """Take a short tour, from a line that fails to a saved model. It needs no download.

    Example: kerceptron demo
    """
    from kerceptron._cli.tour import run_demo

    run_demo()

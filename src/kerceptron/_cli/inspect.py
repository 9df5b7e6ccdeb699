from kerceptron._cli import options as shared
from kerceptron._cli.console import print_json


def inspect(model: shared.ModelFile, as_json: shared.AsJson = False) -> None:
    """Describe a saved model: its columns, its classes and the training rows that it holds.

    Example: kerceptron inspect customers.model
    """
    from kerceptron.tables._workflows.saved import facts_text, model_facts

    facts = model_facts(model)
    if as_json:
        print_json(facts)
    else:
        print(facts_text(facts))

"""The plots' labels. Those that the page also uses come from its text."""

from kerceptron.plots._page import LANGUAGES, page_text

_PLOTS_ONLY = {
    "boundary": ("Decision boundary", "Frontera de decisión"),
    "rest": ("others", "otras"),
    "flat": ("The data as it is", "Los datos tal cual"),
    "raised": ("Lifted, with the perceptron's plane", "Elevados, con el plano del perceptrón"),
    "right": ("{share:.0%} right", "{share:.0%} de aciertos"),
    "shifted": ("data shifted by ({0:g}, {1:g})", "datos desplazados en ({0:g}, {1:g})"),
    "by_class": ("Rows, grouped by class", "Filas, agrupadas por clase"),
    "curve": ("Learning curve", "Curva de aprendizaje"),
    "training_rows": ("Training rows", "Filas de entrenamiento"),
    "accuracy": ("Accuracy", "Exactitud"),
    "seen": ("on the training rows", "con las filas de entrenamiento"),
    "unseen": ("on held-out rows", "con filas no vistas"),
    "confusion": ("Confusion matrix", "Matriz de confusión"),
    "true": ("True class", "Clase real"),
    "predicted": ("Predicted class", "Clase predicha"),
    "effect": ("Effect", "Efecto"),
    "relativity": ("Relativity", "Relatividad"),
    "log_odds": ("Log odds of {0}", "Logit de {0}"),
    "missing_level": ("(missing)", "(sin dato)"),
    "dotted_missing": ("Dotted: a missing value", "Línea de puntos: sin dato"),
    "commonest": ("The {0} commonest of {1}", "Los {0} más frecuentes de {1}"),
    "update": ("Update {0} of {1}, epoch {2}", "Corrección {0} de {1}, época {2}"),
}


def words(lang: str) -> dict[str, str]:
    return page_text(lang) | {key: texts[LANGUAGES.index(lang)] for key, texts in _PLOTS_ONLY.items()}


def literal(text: object) -> str:
    """Return a user's text shortened, with its dollar signs escaped so that matplotlib sees no formula."""
    shown = " ".join(str(text).split())
    return (shown if len(shown) <= 40 else shown[:39] + "…").replace("$", r"\$")

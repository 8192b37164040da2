class Untrainable(ValueError):
    """The data or the recipe can't give a model. The message names the cause, for the researcher."""


class UnreadableModel(ValueError):
    """The bytes are not a saved model that this version understands."""

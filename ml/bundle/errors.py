class BundleError(ValueError):
    """`key` is the npz key at fault, or "file". The message starts with it, and counts rows from 1."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"

"""Arithmetic over a fruit's fields. A formula is parsed and walked, and never run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from statistics import fmean, median

FUNCTIONS: dict[str, Callable[[Sequence[float]], float]] = {
    "mean": fmean,
    "median": median,
    "min": min,
    "max": max,
}
_OPERATORS: dict[type[ast.AST], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_TOKEN = re.compile(
    r"(?P<name>[a-z][a-z0-9_]*)|(?P<number>(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)|(?P<sign>[-+*/^(),])|\S", re.ASCII
)
_AS_TYPESET = str.maketrans({"×": "*", "÷": "/", "−": "-", "π": "pi", "\xa0": " "})
_GRAMMAR = f"takes numbers, fields, + - * / ^, brackets, pi, and {', '.join(FUNCTIONS)} of several"

Compute = Callable[[Mapping[str, float]], float]


class Formula:
    """Raises ValueError with the rest of a sentence that starts with “the formula”."""

    def __init__(self, text: str) -> None:
        self.keys: set[str] = set()
        if re.search(r"(?<![\w.])\d+,\d", text):
            raise ValueError("needs a decimal point in a number, and a space after a comma that parts two")
        source = " ".join(map(_in_python, _TOKEN.finditer(text.translate(_AS_TYPESET))))
        try:
            self.compute = self._compile(ast.parse(source, mode="eval").body)
        except SyntaxError:
            raise ValueError("lacks a bracket, a sign or a value") from None
        if not self.keys:
            raise ValueError("uses no field")

    def _compile(self, node: ast.expr) -> Compute:
        match node:
            case ast.Constant(value=float(number)):
                return lambda _: number
            case ast.Name(id="_pi"):
                return lambda _: math.pi
            case ast.Name(id=name):
                self.keys.add(name[1:])
                return operator.itemgetter(name[1:])
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                inner = self._compile(operand)
                return lambda values: -inner(values)
            case ast.BinOp(left=left, op=sign, right=right):
                combine, first, second = _OPERATORS[type(sign)], self._compile(left), self._compile(right)
                return lambda values: combine(first(values), second(values))
            case ast.Call(func=ast.Name(id=name), args=[_, *_], keywords=[]) if name[1:] in FUNCTIONS:
                function, parts = FUNCTIONS[name[1:]], [self._compile(part) for part in node.args]
                return lambda values: function([part(values) for part in parts])
        raise ValueError(_GRAMMAR)


parse = lru_cache(maxsize=1000)(Formula)


def _in_python(token: re.Match[str]) -> str:
    if token["name"]:
        # A field may be called `yield`.
        return f"_{token[0]}"
    if token["number"] and math.isfinite(number := float(token[0])):
        return repr(number)
    if token["sign"]:
        return token[0].replace("^", "**")
    raise ValueError(f"can't hold “{token[0]:.20}”: it {_GRAMMAR}")

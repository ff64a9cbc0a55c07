"""Equations made of terms with standard errors, as text and as LaTeX. Users' names stay text in both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10
from typing import Any, NamedTuple

LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)
PLAIN_EXPONENTS = range(-4, 6)
MOST_DIGITS = 6


class Symbol(NamedTuple):
    """A piece of an equation in both forms."""

    text: str
    latex: str

    @classmethod
    def of(cls, name: "str | Symbol") -> "Symbol":
        """A variable's name, which is quoted if it could be read as arithmetic."""
        if isinstance(name, Symbol):
            return name
        name = " ".join(name.split())
        latex = name if re.fullmatch("[A-Za-z]", name) else rf"\text{{{name.translate(LATEX_ESCAPES)}}}"
        return cls(name if re.fullmatch(r"[^\W\d][\w.]*", name) else f'"{name}"', latex)

    @classmethod
    def format(cls, text: str, latex: str, *names: "str | Symbol") -> "Symbol":
        """Two templates with a ``%s`` for each name, such as ``"d%s/dt"`` and its LaTeX."""
        symbols = [cls.of(name) for name in names]
        return cls(text % tuple(s.text for s in symbols), latex % tuple(s.latex for s in symbols))


class Term(NamedTuple):
    """A coefficient times powers of variables. A factor such as ``cos(t)`` is given as a ``Symbol``."""

    coefficient: float
    standard_error: float
    powers: Mapping[str | Symbol, int]

    @property
    def factors(self) -> Symbol:
        """The product of the powers, which is empty for a constant."""
        parts = [
            Symbol.of(name) if power == 1 else Symbol.format(f"%s^{power}", f"%s^{{{power}}}", name)
            for name, power in self.powers.items()
            if power
        ]
        return Symbol(" ".join(part.text for part in parts), r"\,".join(part.latex for part in parts))


class TermSum(NamedTuple):
    """``left`` equals the sum of the terms."""

    left: Symbol
    terms: Sequence[Term]

    def written(self) -> Symbol:
        text, latex = f"{self.left.text} =", f"{self.left.latex} ="
        for place, term in enumerate(self.terms):
            sign = " -" if term.coefficient < 0 else " +" if place else ""
            size, factors = measured(abs(term.coefficient), term.standard_error), term.factors
            text += f"{sign} {size.text} {factors.text}".rstrip()
            latex += rf"{sign} {size.latex}\,{factors.latex}".removesuffix(r"\,")
        return Symbol(text, latex) if self.terms else Symbol(f"{text} 0", f"{latex} 0")


@dataclass(frozen=True, repr=False)
class Formula:
    """Lines of equations, and notes in words. It prints as ``text``, and a notebook typesets ``latex``."""

    lines: Sequence[TermSum | Symbol]
    notes: Sequence[str] = ()

    @property
    def text(self) -> str:
        return "\n".join([*(line.text for line in self._written()), *self.notes])

    @property
    def latex(self) -> str:
        """The lines, for math mode with amsmath."""
        rows = " \\\\\n".join(f"& {line.latex}" for line in self._written())
        return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"

    def to_dict(self) -> dict[str, Any]:
        """Both forms and every term, as plain values."""
        terms = [
            {
                "of": line.left.text,
                "term": term.factors.text or "1",
                "coefficient": float(term.coefficient),
                "standard_error": float(term.standard_error),
            }
            for line in self.lines
            if isinstance(line, TermSum)
            for term in line.terms
        ]
        return {"text": self.text, "latex": self.latex, "terms": terms, "notes": list(self.notes)}

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"$${self.latex}$$"

    def _written(self) -> list[Symbol]:
        return [line.written() if isinstance(line, TermSum) else line for line in self.lines]


def measured(value: float, error: float) -> Symbol:
    """``(value ± error)``, rounded to two digits of the error. Without an error, four digits of the value."""
    known = isfinite(error) and error > 0
    leading = floor(log10(max(abs(value), error if known else 0) or 1))
    exponent = 0 if leading in PLAIN_EXPONENTS else leading
    last = max(floor(log10(error)) - 1, leading - MOST_DIGITS) if known else leading - 3
    size, spread = (f"{number / 10.0**exponent:.{max(exponent - last, 0)}f}" for number in (value, error))
    text, latex = (f"({size} ± {spread})", rf"({size} \pm {spread})") if known else (size, size)
    if exponent:
        return Symbol(f"{text}e{exponent}", rf"{latex} \times 10^{{{exponent}}}")
    return Symbol(text, latex)

"""A fitted tree in its series' own units, as objects, as JSON and as rules to read."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from depthwatch.forecast._autoregression import Autoregression, Regressor, Variable
from depthwatch.forecast._growth import Fork, Tip
from depthwatch.forecast._prepare import Prepared


@dataclass(frozen=True, slots=True)
class Term:
    """A coefficient on another value: `variable` spells out what it multiplies."""

    series: str
    lag: int
    variable: str
    coefficient: float


@dataclass(frozen=True, slots=True)
class Leaf:
    """A linear autoregression for the tree's target."""

    n_cases: int
    intercept: float
    terms: tuple[Term, ...]
    noise_sd: float


@dataclass(frozen=True, slots=True)
class Split:
    """Cases go `below` if `variable` is under `threshold`. `gain` is the log evidence for splitting."""

    series: str
    lag: int
    variable: str
    threshold: float
    gain: float
    below: "Leaf | Split"
    at_or_above: "Leaf | Split"


@dataclass(frozen=True, slots=True)
class Tree:
    """An autoregressive tree. `definitions` explain the symbols in `target` and the variables."""

    series: str
    form: str
    order: int
    target: str
    definitions: tuple[str, ...]
    root: Leaf | Split

    @property
    def n_leaves(self) -> int:
        return sum(1 for _ in _leaves(self.root, ()))

    def rules(self) -> tuple[str, ...]:
        """Return one line for each leaf, then the definitions."""
        lines = []
        for conditions, leaf in _leaves(self.root, ()):
            terms = "".join(f" {_signed(term.coefficient)} * {term.variable}" for term in leaf.terms)
            when = f"if {' and '.join(conditions)}" if conditions else "always"
            spread = f"(noise sd {leaf.noise_sd:.3g}, {leaf.n_cases} cases)"
            lines.append(f"{when}: {self.target} = {leaf.intercept:.6g}{terms} {spread}")
        return (*lines, *(f"where {definition}" for definition in self.definitions))

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that `json.dumps` takes."""
        return asdict(self)

    def __str__(self) -> str:
        return "\n".join(self.rules())


def _leaves(node: Leaf | Split, conditions: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Leaf]]:
    if isinstance(node, Leaf):
        yield conditions, node
    else:
        yield from _leaves(node.below, (*conditions, f"{node.variable} < {node.threshold:.6g}"))
        yield from _leaves(node.at_or_above, (*conditions, f"{node.variable} >= {node.threshold:.6g}"))


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value):.6g}"


class _Wording:
    """A variable without its standardisation: its value is centre + scale * z."""

    def __init__(self, variable: Variable, series: Prepared) -> None:
        transform = series.transform
        self.name, self.logged, self._form = series.name, transform.logged, variable.form
        unit, shift = (1.0, math.log(transform.unit)) if self.logged else (transform.unit, 0.0)
        self.scale = variable.scale * unit
        self.centre = variable.offset * unit + shift if self._form == "level" else 0.0
        self._symbol = self.name
        self.definitions = []
        if periods := transform.season.periods:
            self._symbol = f"adjusted_{self.name}"
            lengths = " and ".join(map(str, periods))
            self.definitions.append(f"{self._symbol} is {self.name} without its season of {lengths} steps")
        if len(series.shifts):
            self.definitions.append(
                f"{self.name} up to step {series.shifts[-1]} is moved to its present level"
            )
        if self._form == "trend":
            at_zero = (variable.offset - variable.slope) * unit + shift
            line = f"{at_zero:.6g} {_signed(variable.slope * unit)} * t"
            trend = f"exp({line})" if self.logged else line
            self.definitions.append(f"trend_{self.name}[t] = {trend}, with t = 1 at the first row")

    def in_units(self, lag: int) -> str:
        """Spell the variable before any logarithm is taken."""
        now = f"{self._symbol}{_at(lag)}"
        if self._form == "level":
            return now
        base = f"trend_{self.name}{_at(lag)}" if self._form == "trend" else f"{self._symbol}{_at(lag + 1)}"
        return f"({now} {'/' if self.logged else '-'} {base})"

    def as_modelled(self, lag: int) -> str:
        if not self.logged:
            return self.in_units(lag)
        return f"ln({self.in_units(lag)})" if self._form == "level" else f"ln{self.in_units(lag)}"


def _at(lag: int) -> str:
    return f"[t-{lag}]" if lag else "[t]"


def describe(fitted: Autoregression, table: Mapping[int, Prepared]) -> Tree:
    """Undo the standardisation of a fitted tree."""
    target = _Wording(fitted.target, table[fitted.target.series])
    inputs: list[tuple[Regressor, _Wording]] = [
        (regressor, _Wording(regressor.variable, table[regressor.variable.series]))
        for regressor in fitted.regressors
    ]

    def convert(node: Tip | Fork) -> Leaf | Split:
        if isinstance(node, Fork):
            regressor, words = inputs[node.column - 1]
            threshold = words.centre + words.scale * node.threshold
            threshold = math.exp(threshold) if words.logged else threshold
            variable = words.in_units(regressor.lag)
            children = convert(node.below), convert(node.above)
            return Split(words.name, regressor.lag, variable, threshold, node.gain, *children)
        posterior = fitted.posterior(node)
        intercept, *slopes = posterior.coef.tolist()
        intercept = target.centre + target.scale * intercept
        terms = []
        for slope, (regressor, words) in zip(slopes, inputs, strict=True):
            coefficient = slope * target.scale / words.scale
            intercept -= coefficient * words.centre
            terms.append(Term(words.name, regressor.lag, words.as_modelled(regressor.lag), coefficient))
        noise_sd = target.scale * math.sqrt(posterior.squares / posterior.dof)
        return Leaf(round(node.gram[0, 0]), intercept, tuple(terms), noise_sd)

    definitions = dict.fromkeys(
        line for words in [target, *(w for _, w in inputs)] for line in words.definitions
    )
    form, root = fitted.target.form, convert(fitted.root)
    return Tree(target.name, form, fitted.order, target.as_modelled(0), tuple(definitions), root)

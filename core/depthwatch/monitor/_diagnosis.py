"""Find what changed and when: the likeliest of a few simple changes, over every recent onset."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.monitor._baseline import Baseline
from depthwatch.monitor._charts import OUTLIER_ALLOWANCE
from depthwatch.monitor._filter import BLANK, WILD, filter_afresh
from depthwatch.monitor._model import carry_forward
from depthwatch.monitor._scores import families
from depthwatch.monitor.results import Change

_SIGNIFICANT = 4.0
_LATEST = 40
_SEEN_BY = {"column": "location", "level": "location"}


class Diagnosis(NamedTuple):
    """The change began `length` rows ago. `scores` rank the columns, in standard errors."""

    change: Change
    length: int
    scores: Floats
    used: Bools  # the rows that the finding rests on; for a burst, the wild ones
    evidence: float
    ratios: Floats | float = 1.0  # for a change of scale: each column's spread over its usual one


class _Recent:
    """The latest rows as the model sees them, with sums over the last `lengths` rows."""

    def __init__(self, baseline: Baseline, rows: Floats, longest: int) -> None:
        self.baseline, self.rows, self.longest = baseline, rows, longest
        panel, d = baseline.panel, rows.shape[1]
        self.model = panel.model
        filtered = filter_afresh(panel.model, rows, panel.patience)
        self.lengths: Ints = np.unique(
            np.geomspace(1, longest, 120 if d <= 30 else 30).round().astype(np.int64)
        )
        self.seen = filtered.verdicts != BLANK
        self.wild = filtered.verdicts == WILD
        self.far = np.sum(filtered.innovations**2, axis=1) > 4 * panel.model.cuts[0]
        # Wild rows that are too many to be outliers are part of the change, unless they are far out.
        self.used = self.seen & ~(self.far if self.excess(self.wild).max() > _SIGNIFICANT else self.wild)
        self.z = np.where(self.used[:, None], filtered.innovations, 0.0)
        self.errors = self.z @ np.linalg.inv(panel.model.now)
        self.solid = self.used[:, None] & filtered.solid
        self.lively = panel.scoring.mean[families(d)["size"]] > 0.3
        self.n = np.maximum(self.total(self.used), 1.0)

    def total(self, values: Floats | Bools) -> Floats:
        """Return [length]: the sum of `values` over that many last rows."""
        sums: Floats = np.cumsum(values[::-1], axis=0, dtype=np.float64)[self.lengths - 1]
        return sums

    def products(self, left: Floats, right: Floats) -> Floats:
        """Return [length][i][j]: the sum of left[i] * right[j] over that many last rows."""
        edges = len(left) - np.append(0, self.lengths)
        return np.cumsum([left[a:b].T @ right[a:b] for b, a in pairwise(edges)], axis=0)

    def excess(self, flags: Bools) -> Floats:
        """Return [length]: the log likelihood ratio for more flags than outliers explain."""
        usual = min(self.baseline.portrait.wild_share + OUTLIER_ALLOWANCE, 0.5)
        count, n = self.total(flags), np.maximum(self.total(self.seen), 1.0)
        share = np.clip(count / n, usual, 0.999)
        ratio: Floats = count * np.log(share / usual) + (n - count) * np.log((1 - share) / (1 - usual))
        return ratio

    def best(self, change: Change, evidence: Floats, scores: Floats) -> Diagnosis:
        """Return the diagnosis at the length with most evidence; `scores` are [length][column]."""
        at = int(evidence[self.lengths <= self.longest].argmax())
        return Diagnosis(change, int(self.lengths[at]), scores[at], self.used, float(evidence[at]))


def diagnose(baseline: Baseline, rows: Floats, longest: int, fired: tuple[str, ...]) -> Diagnosis:
    """Explain the last of the scaled `rows`, by a change that began at most `longest` rows ago."""
    recent = _Recent(baseline, rows, longest)
    tests = {"location": _shift, "scale": _spread, "correlation": _correlation, "dynamics": _dynamics}
    expected = _SEEN_BY.get(fired[0], fired[0])
    if expected in tests:
        # The chart that fired knows best: it wins a near tie, and much older changes are not what it saw.
        own = tests.pop(expected)(recent)
        recent.longest = 2 * own.length + 20
        candidates = [own._replace(evidence=own.evidence + 1), *(test(recent) for test in tests.values())]
    else:
        candidates = [test(recent) for test in tests.values()]
    found = max(candidates, key=lambda one: one.evidence)
    if found.change in ("dynamics", "correlation"):
        found = _latest_move(recent, found)
    gross = recent.excess(recent.wild & ~recent.used)
    if "level" in fired or gross.max() > found.evidence:
        step = _latest_step(recent, longest, has_stepped="level" in fired)
        if step is None and gross.max() > _SIGNIFICANT:
            return _scattered(recent, int(recent.lengths[gross.argmax()]))
        if step is not None:
            began_earlier = found.change == "location" and found.length > step.length
            return found if began_earlier and found.scores.argmax() == step.scores.argmax() else step
    if found.change == "scale" and recent.excess(recent.wild).max() > _SIGNIFICANT:
        # A wider spread shows in the rows between the wild ones too.
        between = recent.z[-found.length :][~recent.wild[-found.length :], found.scores.argmax()]
        if len(between) >= max(4, found.length / 3) and np.mean(between**2) < 1.5:
            return _scattered(recent, found.length)
    return found


def _latest_move(recent: _Recent, otherwise: Diagnosis) -> Diagnosis:
    """A gradual move fits a change of dynamics well, but is better told as the move that it is."""
    recent.longest = min(recent.longest, _LATEST)
    shift, portrait = _shift(recent), recent.baseline.portrait
    column = shift.scores.argmax()
    moved = abs(medians(recent.rows[-shift.length :], portrait.level) - portrait.level)[column]
    is_plain = moved > 1.5 * portrait.sd[column] and shift.evidence > 2 * _SIGNIFICANT
    return shift._replace(evidence=otherwise.evidence) if is_plain else otherwise


def _charged(ratio: Floats, parameters: int, choices: int = 1) -> Floats:
    """Charge a log likelihood ratio for its parameters and the choices tried, as a Bayes factor would."""
    gain = np.maximum(2 * ratio / parameters, 1.0)
    charged: Floats = parameters / 2 * (gain - 1 - np.log(gain)) - np.log(choices)
    return charged


def _shift(recent: _Recent) -> Diagnosis:
    portrait, panel, n = recent.baseline.portrait, recent.baseline.panel, recent.n[:, None]
    d = len(portrait.sd)
    sums, wandering = recent.total(recent.z), panel.lens.wandering
    values = np.where(recent.used[:, None], recent.rows, np.nan)
    reported = np.maximum(recent.total(~np.isnan(values)), 1.0)
    # The filter follows a wandering column's slope, so its climb is read from the moves themselves.
    clock = np.cumsum(~(panel.lens.sparse & np.isnan(recent.rows)), axis=0)
    moves = np.diff(carry_forward(values - recent.model.drift * clock), axis=0, prepend=np.nan)
    climbed = np.abs(recent.total(np.nan_to_num(moves))) / np.where(wandering, panel.scoring.climb_unit, 1)
    alone = np.where(wandering, climbed, np.abs(sums @ panel.scoring.directions)) / np.sqrt(reported)
    evidence = np.maximum(
        _charged(alone.max(axis=1) ** 2 / 2, 1, d), _charged(np.sum(sums**2 / n, axis=1) / 2, d) - 1
    )
    # `alone` can point at a column that stayed put while its partners moved, so plain levels count too.
    memory = np.clip(portrait.autocorrelation, 0.0, 0.999)
    independent = np.maximum(reported * np.where(panel.lens.sparse, 1.0, (1 - memory) / (1 + memory)), 1.0)
    moved = np.abs(recent.total(np.nan_to_num(values - portrait.level))) / reported
    plain = np.where(wandering, alone, moved * np.sqrt(independent) / np.maximum(portrait.sd, 1e-12))
    return recent.best(
        "location", evidence, np.sqrt(0.7 * plain**2 + 0.3 * np.minimum(alone, 2 * plain) ** 2)
    )


def _spread(recent: _Recent) -> Diagnosis:
    model, lively = recent.model, recent.lively
    n = np.maximum(recent.total(recent.solid), 1e-9)
    # One column's errors are multiplied by 1 / a; the likeliest a solves a quadratic.
    cross = recent.total(recent.solid * recent.errors * (recent.z @ model.now.T))
    square = np.maximum(recent.total(recent.solid * recent.errors**2) * np.diag(model.precision), 1e-9)
    a = np.clip((square - cross + np.sqrt((square - cross) ** 2 + 4 * square * n)) / (2 * square), 1e-6, 10.0)
    alone = np.maximum(n * np.log(a) - (a - 1) * cross - (a - 1) ** 2 * square / 2, 0.0) * (lively | (a < 1))
    # Squares swing more in a heavy-tailed or coded column than the normal likelihood allows for.
    swing = 1 / np.maximum(recent.baseline.panel.scoring.inverse_spread[families(len(lively))["size"]], 1e-3)
    tails = np.maximum((swing / 1.5) ** 2, 1.0)
    alone /= tails
    cells = np.maximum(np.sum(n * lively, axis=1), 1e-9)
    variance = np.maximum(np.sum(recent.total(recent.solid * recent.z**2) * lively, axis=1) / cells, 0.01)
    together = cells / 2 * (variance - 1 - np.log(variance)) / np.mean(np.minimum(tails, 10.0))
    evidence = np.maximum(_charged(alone.max(axis=1), 1, len(lively)), _charged(together, 1))
    found = recent.best("scale", evidence, np.sqrt(2 * alone))
    ratios = np.sqrt(square / np.diag(model.precision) / n) / model.spread
    return found._replace(ratios=np.where(n > 0.5, ratios, 1.0)[recent.lengths == found.length][0])


def _correlation(recent: _Recent) -> Diagnosis:
    model, n, d = recent.model, recent.n[:, None, None], len(recent.lively)
    shocks = np.linalg.inv(model.now) / model.spread
    usual = np.clip(shocks.T @ shocks, -0.9999, 0.9999)
    standard = recent.errors / model.spread
    products = recent.products(standard, standard)
    squares = np.diagonal(products, axis1=1, axis2=2)
    both = squares[:, :, None] + squares[:, None, :]

    def fit(correlation: Floats) -> Floats:
        rest = 1 - correlation**2
        value: Floats = -n / 2 * np.log(rest) - (both - 2 * correlation * products) / (2 * rest)
        return value

    seen = 2 * products / (both + 1.0)
    known = ~recent.baseline.columns.constant & (
        recent.total(np.isnan(recent.rows)) < 0.3 * recent.lengths[:, None]
    )
    pairs = np.maximum(fit(seen) - fit(usual), 0.0) * known[:, :, None] * known[:, None, :] * (1 - np.eye(d))
    count = max(1, d * (d - 1) // 2)
    # Many pairs at once: about the rows' own means and spreads, so that a shift does not pass for it.
    z = recent.z * recent.solid
    sums = recent.total(z)
    centred = recent.products(z, z) - sums[:, :, None] * sums[:, None, :] / n
    sizes = np.sqrt(np.maximum(np.diagonal(centred, axis1=1, axis2=2), 0.0) + 1.0)
    together = (
        np.sum(np.triu(centred / sizes[:, :, None] / sizes[:, None, :], 1) ** 2 * (n - 1), axis=(1, 2)) / 2
    )
    evidence = np.maximum(_charged(pairs.max(axis=(1, 2)), 1, count), _charged(together, count) - 1) - 1
    return recent.best(
        "correlation", evidence if d > 1 else evidence - np.inf, np.sqrt(2 * pairs.max(axis=2))
    )


def _dynamics(recent: _Recent) -> Diagnosis:
    d = len(recent.lively)
    earlier = np.vstack([np.zeros(d), recent.z[:-1]])
    ratios = recent.products(recent.z, earlier) ** 2 / (2 * (recent.total(earlier**2) + 1.0))[:, None, :]
    own = np.diagonal(ratios, axis1=1, axis2=2)
    evidence = np.maximum(_charged(ratios.max(axis=(1, 2)), 1, d * d), _charged(own.max(axis=1), 1, d))
    evidence = np.maximum(evidence, _charged(own.sum(axis=1), d))
    return recent.best("dynamics", evidence - 1.5, np.sqrt(2 * ratios.max(axis=2)))


def _away(recent: _Recent, length: int) -> Floats:
    """Return how far the last rows lie from where each column was."""
    level, rows = recent.baseline.portrait.level, carry_forward(recent.rows)
    before = np.where(recent.model.persistence > 0.25, level_before(rows, length, level), level)
    away: Floats = np.where(np.isnan(recent.rows[-length:]).all(axis=0), 0.0, rows[-length:] - before)
    return away


def _latest_step(recent: _Recent, longest: int, *, has_stepped: bool) -> Diagnosis | None:
    """Return the step that the closing run of wild rows, or the level chart's last few rows, have made."""
    patience = recent.baseline.panel.patience
    run = int(np.argmin(np.append((recent.wild | ~recent.seen)[::-1], False)))
    # A sparse column's last few reports reach further back.
    reports = (np.flatnonzero(~np.isnan(column[::-1])) + 1 for column in recent.rows.T[recent.model.sparse])
    lengths = [max(run, patience * has_stepped), *(int(back[:patience][-1]) for back in reports if len(back))]
    steps = filter(None, (_step(recent, min(length, longest)) for length in lengths if length >= 3))
    return max(steps, key=lambda step: step.scores.max(), default=None)


def _step(recent: _Recent, length: int) -> Diagnosis | None:
    """Return a change of location, if the last rows keep close to a new level or move steadily to one."""
    away, now = _away(recent, length), recent.model.now
    step = np.median(away, axis=0)
    about = np.median(np.linalg.norm((away - step) @ now, axis=1))
    moves = np.median(np.linalg.norm(np.diff(away, axis=0) @ now, axis=1)) if length > 1 else 0.0
    if about > 1.5 * np.sqrt(len(step)) and min(moves, 2 * about) > 0.35 * np.linalg.norm(step @ now):
        return None
    return Diagnosis("location", length, np.abs(step) / recent.model.spread, recent.seen, np.inf)


def _scattered(recent: _Recent, length: int) -> Diagnosis:
    """Tell a much wider spread from a burst of outliers."""
    away, wild, spread = _away(recent, length), recent.wild[-length:], recent.model.spread
    scores = np.median(np.abs(away[wild] if wild.any() else away), axis=0) / spread
    if (
        wild.mean() >= 0.8
        and np.mean(np.abs(np.sign(away).mean(axis=0)), where=scores >= scores.max() / 2) < 0.8
    ):
        return Diagnosis(
            "scale", length, scores, recent.seen, np.inf, np.sqrt(np.mean(away**2, axis=0)) / spread
        )
    return Diagnosis("burst", length, scores, recent.wild, np.inf)


def level_before(rows: Floats, length: int, otherwise: Floats) -> Floats:
    """Return each column's median over the few rows before the last `length`."""
    return medians(rows[:-length][-5:], otherwise)


def medians(rows: Floats, otherwise: Floats) -> Floats:
    """Return each column's median, or `otherwise` where it has no values."""
    if not len(rows):
        return otherwise
    ordered, known = np.sort(rows, axis=0), np.sum(~np.isnan(rows), axis=0)  # NaN sorts last
    columns = np.arange(rows.shape[1])
    return np.where(known, (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2, otherwise)

"""Remake tests/fixtures/ratings: made-up tables, and what the field's libraries say of them.

usage: ratings_reference.py     needs pandas, scipy, statsmodels, krippendorff and choix
"""

import itertools
import json
from pathlib import Path
from typing import Any

import choix
import krippendorff
import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.multitest import multipletests

OUT = Path(__file__).resolve().parent.parent / "tests/fixtures/ratings"
SYSTEMS, CRITERIA, ITEMS, RATERS = ["A", "B", "C"], ["Wit", "Sense"], 12, 4
Figures = dict[str, Any]


def made_up(pairs: bool) -> Any:
    random, rows = np.random.default_rng(int(pairs)), []
    lenience = random.normal(0, 0.4, RATERS)
    units = list(itertools.combinations(range(3), 2 if pairs else 1))
    for item, sides, criterion in itertools.product(range(ITEMS), units, CRITERIA):
        worth = random.normal(0, 0.8) + 0.5 * (sides[0] - sum(sides[1:]))
        for rater in range(RATERS):
            felt = round(worth + lenience[rater] + random.normal(0, 0.7))
            rating = np.clip(felt, -1, 1) if pairs else np.clip(felt + 2, 1, 5)
            row = {"item": item, "system": SYSTEMS[sides[0]], "rater": f"r{rater}"}
            against = {"against": SYSTEMS[sides[1]]} if pairs else {}
            rows.append(row | {"criterion": criterion, "rating": rating} | against)
    return pd.DataFrame(rows)


def estimate(rows: Any, values: Any) -> Figures:
    """The mean, with statsmodels' clustered variances joined as docs/rating.md says."""
    item, rater = (pd.factorize(rows[name])[0] for name in ["item", "rater"])
    model = sm.OLS(np.asarray(values, float), np.ones(len(rows)))
    by_item, by_rater, by_both = (
        model.fit(cov_type="cluster", cov_kwds={"groups": groups}).bse[0] ** 2
        for groups in [item, rater, item * RATERS + rater]
    )
    variance, mean = max(by_item + by_rater - by_both, by_item, by_rater), np.mean(values)
    freedom = variance**2 / (by_item**2 / item.max() + by_rater**2 / rater.max())
    spread = stats.t(np.clip(freedom, 1, item.max()), scale=variance**0.5)
    interval = [mean + reach for reach in spread.interval(0.95)]
    return {"mean": mean, "interval": interval, "p": 2 * spread.sf(abs(mean))}


def by_rater(rows: Any) -> Any:
    """A comparison is there both ways round."""
    unit = [name for name in ["item", "system", "against"] if name in rows]
    grid = rows.pivot(index=unit, columns="rater", values="rating")
    return pd.concat([grid, -grid]) if "against" in rows else grid


def agreement(rows: Any) -> Figures:
    grid = by_rater(rows)
    alpha = krippendorff.alpha(grid.to_numpy(float).T, level_of_measurement="ordinal")
    kappa = fleiss_kappa(aggregate_raters(grid.dropna().to_numpy())[0])
    return {"fleiss_kappa": kappa, "krippendorff_alpha": alpha}


def tests(rows: Any) -> list[Figures]:
    found = []
    for first, second in itertools.combinations(SYSTEMS, 2):
        own = rows[rows.system == first]
        if "against" in rows:
            own = own[own.against == second]
            differences = own.rating.to_numpy()
        else:
            differences = own.rating.to_numpy() - rows[rows.system == second].rating.to_numpy()
        found.append(estimate(own, differences))
    corrected = multipletests([test["p"] for test in found], method="holm")[1]
    pairs = zip(found, corrected, strict=True)
    return [{"difference": test.pop("mean"), "p_holm": p} | test for test, p in pairs]


def strengths(rows: Any) -> list[float]:
    """A win counts twice, so that a tie can count once each way."""
    wins = []
    for row in rows.itertuples():
        pair = (SYSTEMS.index(row.system), SYSTEMS.index(row.against))
        wins += [pair] * (1 + row.rating) + [pair[::-1]] * (1 - row.rating)
    return list(choix.ilsr_pairwise(len(SYSTEMS), wins, tol=1e-12))


def concord(rows: Any, rater: str) -> float:
    grid = by_rater(rows)
    others = grid.drop(columns=rater).mean(axis=1)
    return float(stats.spearmanr(grid[rater], others, nan_policy="omit").statistic)


def figures(table: Any, name: str) -> Figures:
    parts = {criterion: table[table.criterion == criterion] for criterion in CRITERIA}
    found: Figures = {"agreement": {key: agreement(rows) for key, rows in parts.items()}}
    found["raters"] = {
        rater: {"agreement": np.mean([concord(rows, rater) for rows in parts.values()])}
        for rater in table.rater.unique()
    }
    if name != "gaps":
        found["tests"] = {key: tests(rows) for key, rows in parts.items()}
    for (place, system), (key, rows) in itertools.product(enumerate(SYSTEMS), parts.items()):
        own = rows[rows.system == system]
        if name == "pairs":
            part, figure = "strengths", {"strength": strengths(rows)[place]}
        else:
            part, figure = "systems", estimate(own, own.rating)
            del figure["p"]
        found.setdefault(part, {}).setdefault(system, {})[key] = figure
    return found


def main() -> None:
    whole = made_up(pairs=False)
    gaps = whole.sample(frac=0.85, random_state=0)
    tables = {"whole": whole, "gaps": gaps, "pairs": made_up(pairs=True)}
    for name, table in tables.items():
        table.to_csv(OUT / f"{name}.csv", index=False)
    expected = {name: figures(table, name) for name, table in tables.items()}
    (OUT / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()

"""The audit's tables, and what they say in a sentence."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from unpooled.analyses.audit.analysis import Findings
from unpooled.analyses.audit.campaign import Listing, Outcome
from unpooled.analyses.audit.evidence import OUTSIDERS_FOR_RATE, Evidence, Guesses, weigh
from unpooled.analyses.audit.population import Population
from unpooled.analyses.audit.releases import ATTACKS, BESIDE_THE_LEDGER, UNKNOWN, unattacked
from unpooled.data.artifacts import Frame, Output
from unpooled.federation.ledger import Entry

TARGET_AUC = 0.6
_ORDER = ["opened", "published", "closed", "control"]

Row = dict[str, Any]


def make_output(
    findings: Findings,
    population: Population,
    ledger: Sequence[Entry],
    signature_genes: int,
    *,
    vertical: bool,
) -> Output:
    """`ledger` and `signature_genes` come from a trial of `programs` on all donors."""
    outcomes = findings.outcomes
    meanings = {entry.name: entry.meaning for entry in ledger}
    rows = sorted(_rows(outcomes, meanings, vertical), key=lambda row: _ORDER.index(row["status"]))
    reasons = unattacked(ledger, outcomes[0].guesses)
    splits = [outcome.signature.guesses["projection"] for outcome in outcomes]
    members = round(np.mean([len(split.members) for split in splits]))
    outsiders = round(np.mean([len(split.outsiders) for split in splits]))
    summary = {
        "donors": population.donors,
        "members": members,
        "outsiders": outsiders,
        "reference": population.donors - members - outsiders,
        "splits": len(outcomes),
        "target_auc": TARGET_AUC,
        "signature": {**_listing([o.signature for o in outcomes]), "all_donors": signature_genes},
        "attacks": ATTACKS,
    }
    curve = [
        {"length": length, **_listing([outcome.curve[length] for outcome in outcomes])}
        for length in outcomes[0].curve
    ]
    explained = [
        {"release": name, "meaning": meanings[name], "reason": reason}
        for name, reason in reasons.items()
    ]
    shared = {
        "audit.tsv": _frame(rows, keys=2),
        "not_attacked.tsv": _frame(explained),
        "tradeoff.tsv": _frame(curve),
    }
    cautions = tuple(_cautions(summary, rows, reasons, population))
    refused = [
        f"{len(findings.refusals)} splits, whose members could not be analysed: {reason}"
        for reason in findings.refusals[:1]
    ]
    return Output(_finding(summary, rows), summary, {**shared}, cautions, tuple(refused))


def strongest(by_split: Sequence[Mapping[str, Guesses]]) -> Evidence:
    """The evidence of the attack that did best over all splits."""
    evidence = [weigh([guesses[attack] for guesses in by_split]) for attack in by_split[0]]
    return max(evidence, key=lambda each: each.auc)


def _rows(outcomes: list[Outcome], meanings: Mapping[str, str], vertical: bool) -> Iterator[Row]:
    for release, attacks in outcomes[0].guesses.items():
        status, meaning = BESIDE_THE_LEDGER.get(release) or ("opened", meanings[release])
        if vertical and release == "scores":
            status, meaning = "opened", "The shared donors' scores, which every site learns."
        for attack in attacks:
            evidence = weigh([outcome.guesses[release][attack] for outcome in outcomes])
            yield {
                "release": release,
                "attack": attack,
                **_interval(evidence),
                "tpr_at_1pct_fpr": round(evidence.true_positive_rate, 3),
                "status": status,
                "meaning": meaning,
            }


def _listing(listings: list[Listing]) -> Row:
    return {
        "genes": round(float(np.mean([listing.sizes.sum() for listing in listings])), 1),
        **_interval(strongest([listing.guesses for listing in listings])),
        "correlation": round(float(np.mean([listing.correlation for listing in listings])), 3),
    }


def _interval(evidence: Evidence) -> Row:
    values = {"auc": evidence.auc, "auc_low": evidence.low, "auc_high": evidence.high}
    return {name: round(value, 3) for name, value in values.items()}


def _frame(rows: list[Row], keys: int = 1) -> Frame:
    return Frame({name: [row[name] for row in rows] for name in rows[0]}, keys)


def _finding(summary: Row, rows: list[Row]) -> str:
    opened = max((row for row in rows if row["status"] == "opened"), key=lambda row: row["auc"])
    signature = summary["signature"]
    published = (
        f"The signature, which is for publication, gave {_in_words(signature)}."
        if signature["genes"]
        else "Their signature listed no gene, since none was safe to print."
    )
    return (
        f"An attacker who holds a person's profile told {summary['members']} members from other "
        f"donors with AUC {_in_words(opened)} from what the consortium sees ({opened['release']}), "
        f"where 0.5 is guessing. {published}"
    )


def _in_words(row: Row) -> str:
    return "{auc:.2f} (95% interval {auc_low:.2f} to {auc_high:.2f})".format(**row)


def _cautions(
    summary: Row, rows: list[Row], reasons: Mapping[str, str], population: Population
) -> Iterator[str]:
    signature = summary["signature"]
    if signature["auc"] > TARGET_AUC:
        yield (
            f"On these data the signature misses its aim of AUC {TARGET_AUC:.2f}. Ask your data "
            "protection officer before you publish it."
        )
    if signature["all_donors"] and not signature["genes"]:
        yield (
            f"The signature of all {summary['donors']} donors is not empty, but that of the "
            "members always was, so its risk was not measured."
        )
    if np.isnan(rows[0]["tpr_at_1pct_fpr"]):
        yield (
            "There are too few donors for a true-positive rate at 1% false positives: that takes "
            f"{OUTSIDERS_FOR_RATE} who were tried as outsiders."
        )
    for name, reason in reasons.items():
        if reason == UNKNOWN:
            yield f"'{name}' is opened too. {reason}"
    made_up = " They were dealt to made-up sites." if population.dealt else ""
    yield (
        f"The figures are for {summary['members']} of the {summary['donors']} donors and a "
        f"reference of {summary['reference']}.{made_up} More members lower the risk, and a larger "
        "reference or a better attack raises it: a low figure is evidence, not a guarantee."
    )

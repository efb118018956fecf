"""The disclosure rules in words."""

from unpooled.federation.rules import MIN_SITES, Rules
from unpooled.record import Record
from unpooled.report.wording import counted


def rules_of(record: Record) -> Rules:
    """The thresholds that a federated step kept."""
    return record.rules or Rules()


def common_rules(record: Record, *, vertical: bool = False) -> list[str]:
    """The rules of every federated step. Sites that hold different columns share no sums."""
    least = counted(rules_of(record).min_samples, "sample")
    rules = [f"No result computed from measurements rests on fewer than {least}."]
    if len(record.sites) > 1 and not vertical:
        rules.append(
            f"Each sum of measurements has at least {MIN_SITES} contributing sites, so that none "
            "can work out another's part."
        )
    return rules

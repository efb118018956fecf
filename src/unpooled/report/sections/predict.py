"""The report of `predict`."""

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report.content import Account, Section


def shared(record: Record) -> Account:
    return Account("Predictions")


def own(record: Record, output: Output) -> list[Section]:
    return []

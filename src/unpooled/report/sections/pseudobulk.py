"""The report of `pseudobulk`."""

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report.content import Account, Section


def shared(record: Record) -> Account:
    return Account("Pseudobulk")


def own(record: Record, output: Output) -> list[Section]:
    return []

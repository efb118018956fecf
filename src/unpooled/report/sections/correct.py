"""The report of `correct`."""

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report.content import Account, Section


def shared(record: Record) -> Account:
    return Account("Batch correction")


def own(record: Record, output: Output) -> list[Section]:
    return []

"""Simulated studies with a planted truth, for the demo, the tests and the benchmarks."""

from unpooled.data.simulate.bulk import BulkStudy, simulate_bulk
from unpooled.data.simulate.cells import simulate_cells
from unpooled.data.simulate.cohort import Cohort, simulate_cohort
from unpooled.data.simulate.sites import deal, pool, write_sites

__all__ = [
    "BulkStudy",
    "Cohort",
    "deal",
    "pool",
    "simulate_bulk",
    "simulate_cells",
    "simulate_cohort",
    "write_sites",
]

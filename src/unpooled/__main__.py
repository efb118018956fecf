"""`python -m unpooled` is the `unpooled` command."""

from unpooled.cli import main

main()

"""The pages. Each function takes a `Visit`, runs in a thread of its own and returns a response."""

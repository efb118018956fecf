"""Protocols on top of the primitives of `cryptography`."""

"""The analyses. Each is one function that every site runs; none touches files, sockets or keys."""

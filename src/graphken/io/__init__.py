"""From the user's files and objects to a `Graph` or a `GraphSet`."""

"""Node methods, one to a file. They are named here by path, so that only the one in use is imported."""

METHODS = {
    "oodgat": "graphken.nodes.oodgat:OODGAT",
}

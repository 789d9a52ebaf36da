"""This process's part in a run that torchrun started."""

import os


def is_distributed() -> bool:
    """Other launchers set WORLD_SIZE too, for runs that have nothing to do with each other."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def is_writer() -> bool:
    """Of several processes, only the first writes and prints."""
    return not is_distributed() or os.environ.get("RANK", "0") == "0"

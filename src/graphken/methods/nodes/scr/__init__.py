"""SCR, with the networks on hop features that its paper trains."""

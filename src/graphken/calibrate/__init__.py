"""From a method's scores to flags with a stated error rate. It knows the protocol and no particular method."""

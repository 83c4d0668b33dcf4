"""What the protocol's messages look like as lines. Nothing here reads or writes."""

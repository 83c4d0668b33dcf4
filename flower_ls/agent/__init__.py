"""One turn of one SDK session. The only package that imports the SDK."""

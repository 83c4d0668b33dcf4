"""What every measurement stands on: the scripted model, the programs, and the ways to drive them."""

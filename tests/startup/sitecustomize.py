"""With this folder on PYTHONPATH, a test's Python processes spend less time on garbage collection.

By default it scans the imported libraries' many objects again and again, and once more at exit. That is a
quarter of the CPU that a server takes to start and end.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)

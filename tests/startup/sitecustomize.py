"""With this folder on PYTHONPATH, a test's Python processes collect garbage less often.

By default they scan the imported libraries' many objects again and again, for a sixth of a server's start.
The collection at exit stays, since the tests must see what a finalizer prints.
"""

import gc

gc.set_threshold(50_000)

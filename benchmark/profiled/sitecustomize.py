"""With this folder on PYTHONPATH, a daemon profiles its CPU time into ~/profiles."""

import sys

if "flower_ls.server.daemon" in sys.orig_argv:
    import atexit
    import cProfile
    import os
    import time

    # Before 3.12 a profile sees one thread, and must not be charged for the others.
    _profile = cProfile.Profile(time.thread_time if sys.version_info < (3, 12) else time.process_time)
    atexit.register(_profile.dump_stats, f"{os.environ['HOME']}/profiles/{os.getpid()}.prof")
    _profile.enable()

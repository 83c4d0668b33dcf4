"""`python doomed_host.py N serve …`: flower-ls, killed once it has committed entry N, or its last."""

import os
import signal
import sys

from flower_ls.__main__ import main
from flower_ls.store.journal import Journal

last, append = int(sys.argv.pop(1)), Journal.append


def append_and_die(*arguments):
    written = append(*arguments)
    if written[-1].seq >= last or getattr(written[-1].entry, "status", None) == "done":
        os.kill(os.getpid(), signal.SIGKILL)
    return written


Journal.append = append_and_die
main()

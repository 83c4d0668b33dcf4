"""The flower/* requests. A handler gets validated params, calls the Supervisor and returns a result."""

from flower_ls.server.handlers import doctor, files, goal, journal, standing, steering
from flower_ls.server.handlers.call import HANDLERS, Call

__all__ = ["HANDLERS", "Call", "doctor", "files", "goal", "journal", "standing", "steering"]

"""The one version of the package, the server and the extension."""

__version__ = "0.1.0"

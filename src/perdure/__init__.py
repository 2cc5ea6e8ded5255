"""perdure runs workflow files so that they can be killed at any instant and carried on.

The command line is the public interface. The modules below this one are private.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]

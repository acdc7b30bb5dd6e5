"""Chinese reading comprehension for CMRC 2017.

The public interface is the `cmrc` command. Modules whose names begin with an underscore are
private, and may change in any release.
"""

__version__ = "0.1.0"

"""Chinese reading comprehension for CMRC 2017.

The public interface is the `cmrc` command and the names below. Every submodule is private, and may
change in any release.
"""

from cmrc.answer import Alternative, Answer, Evidence
from cmrc.reader import Reader
from cmrc.support.errors import InputError

__all__ = ["Alternative", "Answer", "Evidence", "InputError", "Reader"]
__version__ = "0.4.0"

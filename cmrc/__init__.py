"""Chinese reading comprehension for CMRC 2017.

The public interface is the `cmrc` command and the names below. Every submodule is private, and may
change in any release.
"""

from cmrc.answer import Alternative, Answer, Evidence
from cmrc.documents import Documents, extract_text
from cmrc.reader import Reader
from cmrc.support.errors import InputError, Problem
from cmrc.verdict import Citation, Verdict

__all__ = [
    "Alternative",
    "Answer",
    "Citation",
    "Documents",
    "Evidence",
    "InputError",
    "Problem",
    "Reader",
    "Verdict",
    "extract_text",
]
__version__ = "0.5.0"

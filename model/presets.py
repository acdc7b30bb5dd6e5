"""What `cmrc train --preset` can name. `--help` imports this, so settings import no library."""

from cmrc.model.pretrained import settings as pretrained
from cmrc.model.recurrent import settings as recurrent
from cmrc.model.settings import Settings

PRESETS: dict[str, Settings] = {**recurrent.PRESETS, **pretrained.PRESETS}
DEFAULT_PRESET = "lite"

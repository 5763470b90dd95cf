"""The languages that Deputy speaks."""

from config import catalogues
from config.settings.core import DEPUTY_DATA_DIR

LANGUAGE_CODE = "en"
# Each by its own name, so that a person who cannot read the page still finds theirs.
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [catalogues.FOLDER, catalogues.compiled(DEPUTY_DATA_DIR)]  # makemessages writes to the first.
LANGUAGE_COOKIE_NAME = "language"
FORMAT_MODULE_PATH = "config.formats"

"""Settings, one module for each topic. docs/reference/settings.md describes the variables that they read."""

from config.settings.agent import *
from config.settings.approvals import *
from config.settings.core import *
from config.settings.feishu import *
from config.settings.huaweicloud import *
from config.settings.identity import *
from config.settings.integrations import *
from config.settings.languages import *
from config.settings.llm import *
from config.settings.logs import *
from config.settings.mcp import *
from config.settings.monitoring import *
from config.settings.outgoing import *
from config.settings.sandbox import *
from config.settings.storage import *
from config.settings.strength import *
from config.settings.upkeep import *
from config.settings.web import *

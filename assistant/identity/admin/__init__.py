"""People, groups, keys and connections in the admin. No page here has a field for a secret, a hash or a ciphertext."""

from assistant.identity.admin import credentials, groups, people  # noqa: F401 - importing registers their pages

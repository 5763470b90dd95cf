"""For what may be missed, such as metrics. What must happen is called through `owners`."""

from django.dispatch import Signal

# On commit, with `approval`: it left pending, an approved one will never run, or a claim lapsed.
settled = Signal()
# On commit, with `approval`: anything on its card is different.
changed = Signal()

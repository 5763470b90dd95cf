"""An extension through which a server in another process knows the owner of the approvals that `ask` makes."""

from approvals import owners

owners.register("tests")

"""What every request must pass, since the server can run commands.

`gate` stands before all routes, so one that is added later is closed unless it is opened there. A route
finds what the gate has learnt through the functions of `visits`.
"""

from perdure.web.auth.checks import Access
from perdure.web.auth.request import actor, body, form, name, sign_in, sign_out

__all__ = ["Access", "actor", "body", "form", "name", "sign_in", "sign_out"]

"""The checks that every request must pass, since the server can run commands.

`middleware` stands before all routes, so a route that is added later needs the token unless it is exempted
there. A route learns who sent its request, and what is in the body, from the functions of `request`.
"""

from perdure.web.auth.checks import AccessPolicy
from perdure.web.auth.request import actor, body, form, name, sign_in, sign_out

__all__ = ["AccessPolicy", "actor", "body", "form", "name", "sign_in", "sign_out"]

"""What a Workfile's actions, triggers and packaged filters are, and the connections that they go through.

`Library` is the way in. `resolution` chooses a namespace's manifest, which `connectors` or `packages` reads,
`compatibility` compares with an earlier one, and `overlays` extends. The only way to a file is a `Fetch`.
"""

from perdure.languages.workfile.manifests.documents import Fetch, Supplied
from perdure.languages.workfile.manifests.library import KEYS, Library
from perdure.languages.workfile.manifests.records import TriggerKind

__all__ = ["KEYS", "Fetch", "Library", "Supplied", "TriggerKind"]

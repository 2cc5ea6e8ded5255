from collections.abc import Mapping

from perdure.languages.descriptions import Code
from perdure.languages.workflow import Workflow


def code_of(workflow: Workflow, root: str, sources: Mapping[str, bytes]) -> dict[str, Code]:
    return workflow.bundle_code(root, sources)

"""Workfiles: typed YAML workflows with a policy for failure.

`parser` turns a file into `syntax`, using `manifests` for its actions and `expressions` for its `{{ … }}`.
`checker` finds the mistakes that need scopes and types, `interpreter` runs it, and `workflow` joins them. The
package imports no other form.
"""

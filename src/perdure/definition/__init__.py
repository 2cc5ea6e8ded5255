"""What a run executes, and its identity: logical paths, source bundles, hashes and canonical JSON.

Pure: imports nothing of perdure but `errors` and `limits`.
"""

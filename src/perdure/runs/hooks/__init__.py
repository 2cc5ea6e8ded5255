"""Hooks: scripts and notifications for when a run waits, is held or ends. No program knows of them.

What has happened is read from the run's committed state (`occurrences`). The hook log beside the run says
what has been fired, and `firing` carries out the difference. So any process may fire a run's hooks at any
time: its executor (`execution`), a cancellation, or a server. A hook is logged after it has ended, so a crash
may repeat one and never loses one.
"""

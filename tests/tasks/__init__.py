"""Fifty everyday tasks; see docs/tasks.md."""

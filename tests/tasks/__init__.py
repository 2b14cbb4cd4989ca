"""Fifty everyday tasks, each with a fixture, a prompt, a check of the outcome and a scripted solution.

They need no network: sites, package indexes and the SSH server are fixtures on the loopback. The fixtures are small,
a check does not judge an answer's prose, and no task installs a system package or carries out a level C command."""

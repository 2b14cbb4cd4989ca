"""Scores the live model on the tasks. Each argument is the options of one scorecard."""

import json
import subprocess
import sys

from live import servers

LIMITS = "--home waldo-live --max-steps 5 --timeout 1500"

with servers.ollama(log=subprocess.DEVNULL) as url:
    settings = {"provider": "ollama", "base_url": url, "model": "live"}
    settings |= {"context_tokens": 8192, "reply_tokens": 200}
    env = json.dumps({f"WALDO_{name.upper()}": str(value) for name, value in settings.items()})
    for options in sys.argv[1:]:
        subprocess.run(
            [sys.executable, "-m", "tasks", *f"{LIMITS} {options}".split()], input=env, text=True, check=True
        )

"""Scores the live model on the tasks. The arguments are those of the scorecard."""

import json
import subprocess
import sys

from live import servers

LIMITS = "--home waldo-live --max-steps 5 --timeout 1500"

with servers.ollama(log=subprocess.DEVNULL) as url:
    settings = {"provider": "ollama", "base_url": url, "model": "live"}
    settings |= {"context_tokens": 8192, "reply_tokens": 200}
    env = json.dumps({f"WALDO_{name.upper()}": str(value) for name, value in settings.items()})
    subprocess.run([sys.executable, "-m", "tasks", *LIMITS.split(), *sys.argv[1:]], input=env, text=True, check=True)

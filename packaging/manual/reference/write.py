"""write.py TABLES: prints the reference, which is template.md with each {{hole}} filled from the code's tables.
TABLES is the JSON that tables.c writes."""

import json
import re
import sys
from pathlib import Path

from parts import PARTS

tables = json.loads(Path(sys.argv[1]).read_text())
template = Path(__file__).with_name("template.md").read_text()
sys.stdout.write(re.sub(r"\{\{(\w+)\}\}", lambda hole: PARTS[hole[1]](tables), template))

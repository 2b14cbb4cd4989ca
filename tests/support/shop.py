"""The small project of docs/guide.md and of the README's recording, and a model that knows their prompts."""

from support.agent import shell
from support.harness import call
from support.model import Model
from support.trees import plant

PRICES = """\
VAT = 0.20


def total(prices, discount=0):
    net = sum(prices) - discount
    return round(net * (1 + VAT), 2)
"""

TEST = """\
import sys

from prices import total

if total([5], discount=8) != 0:
    sys.exit("FAIL: a voucher made the total negative")
print("ok")
"""

# Without the pause, the question can overtake the first line on a busy machine.
REPORT = """\
import time
from pathlib import Path

print("adding up the orders", flush=True)
time.sleep(1)
orders = (Path.home() / "Orders/march.csv").read_text().split()
print(f"{len(orders)} orders, {sum(map(float, orders)):.2f} in all")
"""

FILES = {
    "shop/prices.py": PRICES,
    "shop/test_prices.py": TEST,
    "shop/report.py": REPORT,
    "shop/drafts/logo.svg": "<svg/>\n",
    "shop/drafts/sale.txt": "Everything must go.\n",
    "Orders/march.csv": "19.90\n42.00\n7.50\n",
}

RUN_TEST = shell("python3 -B test_prices.py")

REPLIES = {
    "the test fails; fix it": [
        RUN_TEST,
        call("edit", path="prices.py", old="sum(prices) - discount", new="max(sum(prices) - discount, 0)"),
        RUN_TEST,
        "A large voucher made the total negative. It now stops at zero.",
    ],
    "run the sales report": [shell("python3 report.py"), "March had 3 orders, for 69.40 in all."],
    "clear out the clutter": [shell("rm -rf drafts"), "I removed the drafts folder."],
    "rename prices.py to pricing.py": [
        shell("mv prices.py pricing.py && sed -i s/prices/pricing/ test_prices.py"),
        "I renamed it, and changed the import.",
    ],
    "restart the shop's service": [
        shell("systemctl --user restart shop", needs={"unconfined": True}),
        "The service has restarted.",
    ],
    "back up the shop to ~/Backups": [shell("tar -cf ~/Backups/shop.tar ."), "The copy is in ~/Backups/shop.tar."],
    "run the test, and say what fails": [RUN_TEST, "Nothing fails."],
    "why is the log folder so big?": [shell("du -ab log | sort -n"), "Nearly all of it is log/debug.log."],
}


def reply(request):
    """The next step for the latest prompt. Any other request, such as a schedule's check, gets a word."""
    made = 0
    for message in reversed(request.json["messages"]):
        made += message["role"] == "assistant"
        for prompt, steps in REPLIES.items():
            if message["role"] == "user" and prompt in str(message["content"]):
                return steps[made]
    return "Hello."


def open_shop(waldo):
    """Makes ~/shop the workspace, and returns its model."""
    plant(waldo.home, FILES)
    waldo.workspace = waldo.home / "shop"
    return Model(then=reply)

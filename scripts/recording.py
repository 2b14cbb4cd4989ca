"""Writes the README's recording to stdout, as a GIF. `make recording` runs it.

The real waldo runs in tmux, with a scripted model. Each frame is its screen, with the temporary home as /home/you.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw, ImageFont

from support.harness import PRIVATE, running_waldo, temporary_home
from support.shop import open_shop
from support.terminal import Terminal, chat, idle

COLUMNS, ROWS = 76, 23
CELL_WIDTH, CELL_HEIGHT, MARGIN = 10, 20, 14
FONTS = {bold: ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", 17) for bold in (False, True)}
BRAILLE = ImageFont.truetype("DejaVuSans.ttf", 15)  # the spinner's, which the others lack
BACKGROUND, FOREGROUND, DIM = "#1e1e2e", "#dde3f5", "#9399ab"
COLOURS = {31: "#f38ba8", 32: "#a6e3a1", 33: "#f9e2af", 34: "#89b4fa", 35: "#cba6f7", 36: "#89dceb", 39: FOREGROUND}
KEY_MS = 50


@dataclass(frozen=True)
class Pen:
    colour: str = FOREGROUND
    bold: bool = False
    dim: bool = False

    def after(self, code: int) -> "Pen":
        if code in COLOURS:
            return replace(self, colour=COLOURS[code])
        return {0: Pen(), 1: replace(self, bold=True), 2: replace(self, dim=True), 49: self}[code]


def cells(screen: str) -> Iterator[tuple[int, int, str, Pen]]:
    """The column, row, character and pen of each, from what `tmux capture-pane -e` prints."""
    pen = Pen()
    for row, line in enumerate(screen.split("\n")):
        column = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                yield column, row, character, pen
                column += 1
            else:
                for code in codes.split(";"):
                    pen = pen.after(int(code or 0))


def draw(screen: str) -> Image.Image:
    image = Image.new("RGB", (COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN), BACKGROUND)
    canvas = ImageDraw.Draw(image)
    for column, row, character, pen in cells(screen):
        place = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
        font = BRAILLE if "\u2800" <= character <= "\u28ff" else FONTS[pen.bold]
        canvas.text(place, character, DIM if pen.dim else pen.colour, font)
    return image


class Camera:
    def __init__(self, terminal: Terminal, home: str) -> None:
        self.terminal, self.home = terminal, home
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []

    def hold(self, milliseconds: int) -> None:
        screen = self.terminal.tmux("capture-pane", "-p", "-e")
        self.frames.append(draw(screen.replace(self.home, "/home/you")))
        self.durations.append(milliseconds)

    def enter(self, line: str) -> None:
        """A command comes in one piece, since the list that a lone / opens would scroll the screen."""
        typed = ""
        for keys in [line] if line.startswith("/") else line:
            typed += keys
            self.terminal.type(keys)
            self.terminal.expect(f"› {typed.rstrip()}\n")
            self.hold(900 if typed == line else KEY_MS)
        self.terminal.press("Enter")

    def show(self, outcome: str, milliseconds: int) -> None:
        self.terminal.expect(outcome)
        idle(self.terminal)
        self.hold(milliseconds)

    def gif(self) -> None:
        """With one palette, a frame need hold only what differs from the one before."""
        palette = self.palette()
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(sys.stdout.buffer, "GIF", save_all=True, append_images=rest, duration=self.durations, loop=0)

    @staticmethod
    def palette() -> Image.Image:
        """Each colour, in the steps by which a letter's edge fades to the background."""
        ground = Image.new("RGB", (1, 1), BACKGROUND)
        inks = [Image.new("RGB", (1, 1), colour) for colour in (*COLOURS.values(), DIM)]
        palette = Image.new("P", (1, 1))
        palette.putpalette(b"".join(Image.blend(ground, ink, step / 7).tobytes() for ink in inks for step in range(8)))
        return palette


def perform(camera: Camera) -> None:
    camera.hold(800)
    camera.enter("run the sales report")
    camera.terminal.expect("adding up")
    camera.hold(1000)
    camera.terminal.question()
    camera.hold(4000)
    camera.terminal.press("Down")
    camera.terminal.expect("● Yes, once")
    camera.hold(1200)
    camera.terminal.press("Enter")
    camera.show("March had", 2800)
    camera.enter("clear out the clutter")
    camera.show("takes back all of it", 2500)
    camera.enter("/undo")
    camera.show("Undid", 4500)


def main() -> None:
    with temporary_home(PRIVATE) as home, running_waldo(home) as waldo, open_shop(waldo) as model:
        # The terminal is wider than the frames, so that no line folds for the long name of this home.
        with chat(waldo, model, columns=COLUMNS + len(str(home)), rows=ROWS) as terminal:
            camera = Camera(terminal, str(home))
            perform(camera)
    camera.gif()


if __name__ == "__main__":
    main()

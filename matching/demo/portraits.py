"""Drawn stand-ins for photos. Shapes are placed on a sheet of 360 by 480."""

import colorsys
import io
from random import Random

from PIL import Image, ImageDraw

type Colour = tuple[int, ...]

SCALE = 3  # Drawn at twice the size that is kept, for smooth edges.
SKINS = [(250, 214, 190), (238, 190, 154), (214, 158, 116), (170, 114, 78), (132, 86, 60)]
HAIRS = [(38, 28, 32), (74, 46, 36), (128, 70, 40), (58, 40, 44), (190, 140, 72)]
INK = (44, 30, 34)


class Sheet:
    def __init__(self, background: Colour) -> None:
        self.image = Image.new("RGB", (360 * SCALE, 480 * SCALE), background)
        self.pen = ImageDraw.Draw(self.image)

    def oval(self, x: float, y: float, across: float, down: float, colour: Colour, arc: range = range(360)) -> None:
        self.pen.chord(_around(x, y, across, down), arc.start, arc.stop, colour)

    def curve(self, x: float, y: float, across: float, down: float, colour: Colour, arc: range = range(360)) -> None:
        self.pen.arc(_around(x, y, across, down), arc.start, arc.stop, colour, 3 * SCALE)

    def block(self, x: float, y: float, across: float, down: float, colour: Colour, rounding: int) -> None:
        self.pen.rounded_rectangle(_around(x, y, across, down), rounding * SCALE, colour)


def draw_portrait(seed: int, *, long_hair: bool) -> bytes:
    chance = Random(seed)
    hue, skin, hair = chance.random(), chance.choice(SKINS), chance.choice(HAIRS)
    sheet = Sheet(_tone(hue, 0.82))
    sheet.oval(chance.choice([60, 300]), 130, 46, 46, _tone(hue, 0.92))
    sheet.oval(20, 420, 230, 150, _tone(hue + 0.03, 0.74))
    sheet.oval(340, 450, 230, 150, _tone(hue + 0.06, 0.66))
    if long_hair:
        length = chance.choice([92, 122])
        sheet.block(180, 112 + length, 84, length, hair, 76)
    sheet.oval(180, 470, 150, 158, _tone(chance.choice([0.03, 0.1, 0.48, 0.6, 0.95]), 0.4))
    sheet.block(180, 300, 26, 42, _shade(skin, 0.88), 25)
    _draw_face(sheet, skin, hair)
    if long_hair:
        sheet.oval(158, 154, 50, 32, hair)
        sheet.oval(190, 140, 40, 16, hair)
        sheet.oval(222, 158, 30, 32, hair)
    elif chance.random() < 0.5:
        for x, y in ((126, 168), (136, 142), (162, 128), (194, 126), (222, 140), (234, 166), (180, 144)):
            sheet.oval(x, y, 23, 23, hair)
    else:
        sheet.oval(180, 176, 68, 58, hair, range(175, 365))
        sheet.oval(166, 142, 54, 28, hair)
    if chance.random() < 0.3:
        for x in (155, 205):
            sheet.curve(x, 211, 21, 19, INK)
        sheet.curve(180, 211, 7, 6, INK, range(200, 340))
    sheet.pen.text((48 * SCALE, 56 * SCALE), "invented", _shade(_tone(hue, 0.82), 0.55), font_size=11 * SCALE)
    sheet.image.reduce(2).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _draw_face(sheet: Sheet, skin: Colour, hair: Colour) -> None:
    for x in (118, 242):
        sheet.oval(x, 216, 10, 14, _shade(skin, 0.93))
    sheet.oval(180, 208, 63, 78, skin)
    for side in (-1, 1):
        sheet.oval(180 + side * 38, 236, 12, 8, (skin[0], *_shade(skin[1:], 0.88)))
        sheet.oval(180 + side * 25, 211, 5, 6, INK)
        sheet.curve(180 + side * 25, 201, 13, 8, hair, range(215, 325))
    sheet.curve(180, 228, 8, 8, _shade(skin, 0.78), range(30, 150))
    sheet.oval(180, 248, 19, 16, (255, 252, 250), range(180))


def _around(x: float, y: float, across: float, down: float) -> list[float]:
    return [SCALE * edge for edge in (x - across, y - down, x + across, y + down)]


def _tone(hue: float, lightness: float) -> Colour:
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue % 1, lightness, 0.48))


def _shade(colour: Colour, share: float) -> Colour:
    return tuple(round(part * share) for part in colour)

"""Numbered pictures, twelve to a sheet, for whoever writes or rates their captions."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

COLUMNS, ROWS, CELL = 4, 3, 320
PER_SHEET = COLUMNS * ROWS


def write_sheets(pictures: list[Path], folder: Path) -> None:
    """As 000.png, 001.png and so on. A picture's number is its place in the list."""
    font = ImageFont.load_default(18)
    folder.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(pictures), PER_SHEET):
        sheet = Image.new("RGB", (COLUMNS * CELL, ROWS * CELL))
        draw = ImageDraw.Draw(sheet)
        for place, path in enumerate(pictures[first : first + PER_SHEET]):
            left, top = place % COLUMNS * CELL, place // COLUMNS * CELL
            picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
            sheet.paste(ImageOps.pad(picture, (CELL - 4, CELL - 4)), (left + 2, top + 2))
            draw.rectangle((left, top, left + 50, top + 22), fill="yellow")
            draw.text((left + 4, top), f"{first + place:04}", fill="black", font=font)
        sheet.save(folder / f"{first // PER_SHEET:03}.png", compress_level=1)

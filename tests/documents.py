"""Makes the files that people upload, and reads them."""

import io
import zipfile

import docx
import openpyxl
from PIL import Image
from reportlab import platypus
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas

from deskmate_tools.handbook.files import read_upload
from deskmate_tools.handbook.readers import read_content

SERVICE = [
    ["Years of service", "Annual leave"],
    ["0-2 years", "21 days"],
    ["3-5 years", "24 days"],
    ["6+ years", "28 days"],
]


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def word(rows=SERVICE):
    document = docx.Document()
    document.add_heading("Time off", 0)
    document.add_paragraph().add_run("Entitlement").bold = True
    table = document.add_table(len(rows), len(rows[0]))
    for cells, row in zip(table.rows, rows, strict=True):
        for cell, text in zip(cells.cells, row, strict=True):
            cell.text = text
    return saved(document)


def workbook(rows, formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, style in (formats or {}).items():
        book.active[cell].number_format = style
    hidden = book.create_sheet("Salaries")
    hidden.append(["Ann", 99999])
    hidden.sheet_state = "hidden"
    return saved(book)


def pdf(*parts, password=None, repeat_header=False, decorate=None):
    """Each part is text ("# " for a heading), a list of rows, "page" for a page break, "scan", or a flowable."""
    styles, story = getSampleStyleSheet(), []
    for part in parts:
        if isinstance(part, platypus.Flowable):
            story.append(part)
        elif isinstance(part, list):
            grid = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
            story.append(platypus.Table(part, style=grid, repeatRows=int(repeat_header)))
        elif part == "page":
            story.append(platypus.PageBreak())
        elif part == "scan":
            picture = io.BytesIO()
            Image.new("L", (40, 60), 200).save(picture, "PNG")
            story.append(platypus.Image(picture, 430, 660))
        else:
            story.append(
                platypus.Paragraph(part.removeprefix("# "), styles["Heading1" if part[0] == "#" else "Normal"])
            )

    def footer(canvas, document):
        canvas.drawString(72, 30, f"Confidential, page {document.page}")
        if decorate:
            canvas.saveState()
            decorate(canvas, document.page)
            canvas.restoreState()

    buffer = io.BytesIO()
    platypus.SimpleDocTemplate(buffer, encrypt=password).build(story, onFirstPage=footer, onLaterPages=footer)
    return buffer.getvalue()


def archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def drawn(*pages):
    """A PDF whose pages are functions that draw on a canvas, or lists of (x, y, text[, font, size])."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    for page in pages:
        if callable(page):
            page(canvas)
        for x, y, text, *font in [] if callable(page) else page:
            canvas.setFont(*(font or ("Helvetica", 10)))
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def edited(package, part, change):
    """An Office file with one of its parts changed by a function of its text."""
    source = zipfile.ZipFile(io.BytesIO(package))
    return archive({name: source.read(name) for name in source.namelist()} | {part: change(source.read(part).decode())})


def read(name, data):
    reading = read_upload(name, data.encode() if isinstance(data, str) else data)
    assert reading.failed == {}
    return reading.documents[0]


def lines(name, data):
    """Each block: a heading after "# ", and a table's row after its header and " > "."""
    blocks = read_content(name, data.encode() if isinstance(data, str) else data).blocks
    headers = (" ".join(block.table_header.partition("\n|---")[0].split()) for block in blocks)
    return [
        f"# {block.text}" if block.level else f"{header} > {block.text}" if header else block.text
        for block, header in zip(blocks, headers, strict=True)
    ]

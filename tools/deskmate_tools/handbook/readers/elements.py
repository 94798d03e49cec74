"""Walks HTML elements into blocks. Markdown and Word files are read this way too."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from deskmate_tools.handbook.readers import markup
from deskmate_tools.handbook.readers.content import BOLD_LINE, LABEL, LONGEST_LABEL, Block, Links, run_in_label
from deskmate_tools.handbook.readers.lists import Outline
from deskmate_tools.handbook.readers.notes import is_note, raised
from deskmate_tools.handbook.readers.panels import LABEL_ATTRIBUTE
from deskmate_tools.handbook.readers.tables import PICTURE, PICTURES_WARNING, Cell, Row, flattened, grid_blocks

_BLOCKS = frozenset(
    "address article aside blockquote caption center dd details div dl dt fieldset figcaption figure footer form "
    "header hr legend li main p section summary tbody td tfoot th thead tr".split()
)
_LABELLED_BY = {"details": "summary", "fieldset": "legend", "figure": "figcaption", "table": "caption"}
_TYPED_ITEM = re.compile(r"(?P<bullet>[•◦▪·§–-]|o(?= [a-z]))\s|(?:\d{1,2}[.)]|\(?[a-z]\)|\d+(?:\.\d+)+\.?) ")


def read_elements(root: LexborNode) -> tuple[list[Block], list[str]]:
    """The blocks and the warnings. People often make a heading by setting a short line in bold."""
    markup.label_linked_notes(root)
    writer = _Writer()
    writer.paragraphs(root)
    _nest_by_indent(writer.blocks, writer.indents)
    looks = sorted({look for _, look in writer.bold_lines})
    for block, look in writer.bold_lines:
        block.level = block.level and BOLD_LINE + looks.index(look)
    return writer.blocks, writer.warnings


def _nest_by_indent(blocks: list[Block], indents: dict[int, float]) -> None:
    outline, shift = Outline(), 0
    for block in blocks if indents else []:
        left = indents.get(id(block), 0)
        typed = _TYPED_ITEM.match(block.text) if id(block) in indents else None
        if block.level or block.is_row or is_note(block.text):
            outline.holding(0 if block.level else float("inf"))
        elif block.text.startswith(" "):  # The markup has nested it already.
            if left and re.match(r" +(?:-|\w+[.)]) ", block.text):
                outline.add(left, block.text.lstrip())
            block.text = " " * shift + block.text
        elif block.listed or typed:
            shift = 2 * outline.add(left, block.text)
            text = f"- {block.text[typed.end() :]}" if typed and typed["bullet"] else block.text
            block.text, block.listed = " " * shift + text, True
        elif depth := outline.holding(left + 10 if left else 0):  # Level with the item's text.
            block.text, block.listed = "  " * depth + block.text, True


def _on_one_line(lines: list[str]) -> str:
    """A semicolon parts lines that would otherwise read as one phrase or one number."""
    text = ""
    for line in lines:
        is_new = text[-1:].isalnum() and (line[0].isupper() or not (line[0].isalpha() or line[0] in "(-"))
        text += f"; {line}" if is_new else f" {line}"
    return " ".join(text.split())


@dataclass
class _Line:
    """The text gathered since the last block ended."""

    parts: list[str] = field(default_factory=list)
    links: Links = field(default_factory=list)
    inner_links: list[str] = field(default_factory=list)
    has_unlinked_words: bool = False
    has_light_words: bool = False
    has_upright_words: bool = False
    bold_start: str = ""
    size: float = 0

    @property
    def text(self) -> str:
        return " ".join("".join(self.parts).split())

    @property
    def is_heading(self) -> bool:
        if self.has_light_words or len(text := self.text) > LONGEST_LABEL * (2 if self.text.endswith("?") else 1):
            return False
        return bool(re.search(r"\w[^.!]$|\w\)?:$", text)) and not is_note(text)

    @property
    def is_menu(self) -> bool:
        """Whether it is nothing but links inside the document or its site, as a menu or a contents list is."""
        is_only_links = self.inner_links and not self.links and not self.has_unlinked_words
        return bool(is_only_links) and (len(self.inner_links) > 1 or self.inner_links[0].startswith("#"))


class _Writer:
    def __init__(self, in_cell: bool = False) -> None:
        self.blocks: list[Block] = []
        self.warnings: list[str] = []
        self.all_bold = True
        self.indents: dict[int, float] = {}
        """By each block's identity, where the markup gives one."""
        self.bold_lines: list[tuple[Block, tuple[float, bool]]] = []
        """Each with its look. The larger comes first, and upright before italic."""
        self._in_cell = in_cell
        self._indent: float | None = None
        self._size = 0.0
        self._labels: set[int] = set()
        self._line = _Line()
        self._pictures: list[str] = []
        self._level = self._lists = self._bold = self._italic = self._linked = 0

    def paragraphs(self, node: LexborNode) -> None:
        self._end_line(may_be_heading=True)
        outer, start = self._indent, len(self.blocks)
        self._indent = own if (own := markup.indent(node)) is not None and node.tag == "p" else outer
        self._children(node)
        self._end_line(may_be_heading=True)
        self._indent = outer
        inner = self.blocks[start : start + 2]
        if len(inner) > 1 and inner[0].level > 1 and not inner[0].depth and markup.is_box(node):
            self._enclose(start)

    def _children(self, node: LexborNode) -> None:
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._write(child.text_content or "")
            elif child.is_element_node and not markup.is_left_out(child) and child.mem_id not in self._labels:
                bold, italic, size = markup.is_bold(child), markup.is_italic(child), self._size
                self._bold, self._italic = self._bold + bold, self._italic + italic
                self._size = markup.points(child, "font-size") or size
                self._labelled(child)
                self._bold, self._italic, self._size = self._bold - bold, self._italic - italic, size

    def _labelled(self, node: LexborNode) -> None:
        """An element, under its label if it is a panel, a folded section or a table with a caption."""
        label = self._label(node)
        if not label.text:
            self._element(node, node.tag or "")
            return
        self._end_line(may_be_heading=True)
        start = len(self.blocks)
        self.blocks.append(Block(label.text, LABEL, label.links))
        self._element(node, node.tag or "")
        self._end_line()
        if self.blocks[start + 1 :] and not self._in_cell:
            self._enclose(start)
        else:
            self.blocks[start].level = 0

    def _label(self, node: LexborNode) -> Cell:
        tag = _LABELLED_BY.get(node.tag or "")
        if own := tag and next((child for child in node.iter() if child.tag == tag), None):
            self._labels.add(own.mem_id)
            label = self._cell(own)
            return Cell() if label.text == PICTURE else label
        return Cell(node.attributes.get(LABEL_ATTRIBUTE) or "")

    def _enclose(self, start: int) -> None:
        for block in self.blocks[start:]:
            block.depth += 1

    def _element(self, node: LexborNode, tag: str) -> None:
        if sign := markup.sign(node):
            self._write(f" {sign} ")
        elif tag == "img":
            self._pictures.append(node.attributes.get("alt") or "")
        if tag == "br" and self._in_cell:
            self._end_line()
        elif tag == "br" and not self._lists and not self._level and self._line.is_heading:
            self._end_line(may_be_heading=True)
        elif tag == "br":
            self._write(" ")
        elif re.fullmatch(r"h[1-6]", tag):
            self._end_line()
            self._level = int(tag[1])
            self.paragraphs(node)
            self._level = 0
        elif tag in ("ul", "ol"):
            self._list(node)
        elif tag == "table":
            self._table(node)
        elif tag == "dl":
            self._definitions(node)
        elif tag == "pre":
            self._end_line()
            self.blocks.append(Block(node.text().strip("\n")))
        elif tag in _BLOCKS:
            self.paragraphs(node)
        elif markup.is_raised(node):
            self._line.parts.append(raised(node.text()))
        elif tag == "a" and (address := node.attributes.get("href")) is not None:
            self._link(node, address)
        elif tag != "svg":
            self._children(node)

    def _write(self, text: str) -> None:
        self._line.parts.append(text)
        if re.search(r"\w", text):
            self._line.has_unlinked_words |= not self._linked
            self._line.has_light_words |= not self._bold
            self._line.has_upright_words |= not self._italic
            self._line.size = max(self._line.size, self._size)
        if self._bold and not self._line.has_light_words:
            self._line.bold_start += text

    def _link(self, node: LexborNode, address: str) -> None:
        is_web = address.startswith(("https://", "http://"))
        is_inner = not is_web and not address.startswith(("mailto:", "tel:"))
        line, start = self._line, len(self._line.parts)
        self._linked += is_inner
        self._children(node)
        self._linked -= is_inner
        if is_web:
            line.links.append((" ".join("".join(line.parts[start:]).split()), address))
        elif is_inner and re.search(r"\w", node.text()):
            line.inner_links.append(address)

    def _end_line(self, may_be_heading: bool = False) -> None:
        line, self._line = self._line, _Line()
        text = line.text
        if not text or (line.is_menu and not self._level and not self._in_cell):
            return
        self.all_bold &= not line.has_light_words
        block = Block(text, self._level, line.links, label=run_in_label(line.bold_start, text))
        if may_be_heading and line.is_heading and not self._lists and not self._level:
            block.level = BOLD_LINE
            self.bold_lines.append((block, (-line.size, not line.has_upright_words)))
        if self._indent is not None:
            self.indents[id(block)] = self._indent
        self.blocks.append(block)

    def _definitions(self, node: LexborNode) -> None:
        self._end_line()
        start = len(self.blocks)
        self.paragraphs(node)
        terms = {" ".join(term.text().split()) for term in node.css("dt")}
        term = ""
        for block in self.blocks[start:]:
            if block.text in terms and not block.depth:
                term, block.level = block.text, 0
            block.label = block.label or ("" if block.depth else term)

    def _list(self, node: LexborNode) -> None:
        self._end_line()
        self._lists += 1
        for item, marker in markup.list_items(node):
            start, outer = len(self.blocks), self._indent
            self._indent = markup.indent(item) if item.is_element_node else None
            if sign := markup.sign(item):
                self._write(f"{sign} ")
            if item.is_text_node:
                self._write(item.text_content or "")
            elif item.tag == "li" and LABEL_ATTRIBUTE not in item.attributes:
                self._children(item)
            else:
                self._labelled(item)
            self._end_line()
            self._indent = outer
            own = self.blocks[start:]
            for position, block in enumerate(own):
                if position and (block.is_row or block.depth) and not own[0].depth and not own[0].is_row:
                    block.label = block.label or own[0].text.removeprefix(marker)[: 2 * LONGEST_LABEL]
                if not block.table_header and not block.depth and not is_note(block.text):
                    block.text = (" " * len(marker) if position else marker) + block.text
                    block.listed, block.level = True, 0
        self._lists -= 1

    def _table(self, node: LexborNode) -> None:
        self._end_line()
        places = markup.table_places(node)
        if markup.is_layout(node, places):
            self.paragraphs(node)
            return
        cells = {place.mem_id: place for row in places for place in row if place}
        read = {key: self._cell(place) for key, place in cells.items()}
        grid: list[Row] = [[read[place.mem_id] if place else Cell() for place in row] for row in places]
        if self._in_cell:
            self.blocks.append(Block(flattened(grid), links=[link for cell in read.values() for link in cell.links]))
        else:
            self.blocks += grid_blocks(grid)

    def _cell(self, node: LexborNode) -> Cell:
        inner = _Writer(in_cell=True)
        inner._write(markup.sign(node))
        if not markup.is_left_out(node):
            inner._children(node)
        inner._end_line()
        text = _on_one_line([block.text.strip() for block in inner.blocks if block.text.strip()])
        self.warnings += inner.warnings
        if inner._pictures and not text and not (text := " ".join(inner._pictures).strip()):
            text = PICTURE
            self.warnings.append(PICTURES_WARNING)
        strong = node.tag == "th" or markup.is_bold(node) or (inner.all_bold and bool(re.search(r"\w", text)))
        return Cell(text, strong, [link for block in inner.blocks for link in block.links])

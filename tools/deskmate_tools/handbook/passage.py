"""A citable piece of a document, and who may read it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel, ConfigDict

from deskmate_tools.countries import country_name

TRAIL = " › "


class Passage(BaseModel):
    model_config = ConfigDict(frozen=True)

    document: str
    """The file's path inside its source."""
    title: str
    section: str
    """The headings above the passage. Text before the first heading has the title here."""
    text: str
    links: tuple[tuple[str, str], ...] = ()
    """The label and address of each web link in the text, which itself keeps only the label."""
    page: str | None = None
    """In a PDF: "3", or "3–4"."""
    ocr: bool = False
    """Whether it was recognised in a picture of the page, and so may hold misread letters or figures."""
    dated: date | None = None
    url: str | None = None
    country: str | None = None
    group: str | None = None
    """The Slack user group that it is restricted to."""
    lookalike: str | None = None
    """How its document stands to others that may be versions of it, until an editor has chosen between them."""

    @property
    def heading(self) -> str:
        return self.title if self.section == self.title else f"{self.title}{TRAIL}{self.section}"

    @property
    def remarks(self) -> str:
        """Such as "page 3, dated 4 May 2030, for Germany"."""
        dated = f"dated {self.dated.day} {self.dated:%B %Y}" if self.dated else None
        country = self.country and f"for {country_name(self.country)}"
        page, ocr = self.page and f"page {self.page}", "read by OCR" if self.ocr else None
        return ", ".join(filter(None, [page, ocr, dated, country, self.lookalike]))

    @property
    def full_text(self) -> str:
        return f"{self.heading}\n{self.text}"


@dataclass(frozen=True)
class Audience:
    """Whom a document is for."""

    group: str | None = None
    country: str | None = None

    def show(self, passage: Passage) -> Passage:
        """One of its passages, as it is given out."""
        return passage


@dataclass(frozen=True)
class Reader:
    groups: frozenset[str] = frozenset()
    country: str | None = None
    """When it is not known, every country's passages are searched."""

    def may_read(self, group: str | None, country: str | None) -> bool:
        return (group is None or group in self.groups) and (self.country is None or country in (None, self.country))


def fitting(passages: Iterable[Passage], length: int) -> list[Passage]:
    """The first passages, each once, until they fill this many characters."""
    kept = []
    for passage in dict.fromkeys(passages):
        if length > 0:
            kept.append(passage)
            length -= len(passage.full_text)
    return kept

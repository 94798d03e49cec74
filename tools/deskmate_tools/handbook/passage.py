"""A citable piece of a document."""

from pydantic import BaseModel, ConfigDict

TRAIL = " › "


class Passage(BaseModel):
    model_config = ConfigDict(frozen=True)

    document: str
    """The file's path inside the folder that was added."""
    title: str
    section: str
    """The headings above the passage. Text before the first heading has the title here."""
    text: str
    links: tuple[tuple[str, str], ...] = ()
    """The label and address of each web link in the text, which itself keeps only the label."""

    @property
    def heading(self) -> str:
        return self.title if self.section == self.title else f"{self.title}{TRAIL}{self.section}"

    @property
    def full_text(self) -> str:
        return f"{self.heading}\n{self.text}"

"""Writing: a researcher, a writer and an editor, in sequence."""

from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Domain, Setting
from deskmate_domains.writing import agent
from deskmate_domains.writing.acts import cancel_post, home, post_text
from deskmate_domains.writing.examples import EXAMPLES
from deskmate_domains.writing.tools import WritingOptions, fetch_page
from deskmate_tools.language import N_, _

DOMAIN = Domain(
    name="writing",
    description=N_("Drafting announcements, posts and other texts"),
    examples=EXAMPLES,
    agent=agent.RESEARCHER,
    tools=[search_documents, fetch_page, post_text, cancel_post],
    limits={"steps": 16},
    pipeline=agent.write,
    not_found=lambda _run: _("I found no facts to write from. Tell me the main points, and I'll draft it."),
    home=home,
    options=WritingOptions,
    settings=[
        Setting(
            "post_channels",
            "Where a finished text may be posted",
            columns=[Setting("", "Name that staff use"), Setting("", "Channel", "channel")],
        ),
        Setting("posters", "Who may post there, beside admins", "people"),
    ],
)

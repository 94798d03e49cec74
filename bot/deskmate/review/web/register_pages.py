"""The domains' own records, such as trips, with their exports."""

from datetime import date

from fastapi import APIRouter, HTTPException, Response

from deskmate.review.actions import RefusedError
from deskmate.review.web.session import SignedIn
from deskmate_tools.text import as_csv_text

router = APIRouter()
_MOST_ROWS = 500


@router.get("/records/{domain}")
def records(
    domain: str, session: SignedIn, status: str = "", since: str = "", until: str = "", csv: str = ""
) -> Response:
    app = session.app
    session.review.require_domain(domain)
    if domain not in app.domains or not (register := app.domains[domain].register):
        raise HTTPException(404, "There is no such list.")
    try:
        first, last = (date.fromisoformat(day) if day else None for day in (since, until))
    except ValueError:
        raise RefusedError("Write a day as 2031-03-12.") from None
    if status not in ("", *register.statuses):
        raise RefusedError(f"A status is one of: {', '.join(register.statuses)}.")
    rows = register.rows(app.resources[domain], status or None, first, last)
    if csv:
        session.review.audit(f"exported {register.title.lower()} as CSV")
        headers = {"Content-Disposition": f'attachment; filename="deskmate-{domain}.csv"'}
        return Response(as_csv_text(register.columns, rows), media_type="text/csv", headers=headers)
    filters = {"status": status, "since": since, "until": until}
    return session.page("records.html", domain=domain, register=register, rows=rows, most=_MOST_ROWS, filters=filters)

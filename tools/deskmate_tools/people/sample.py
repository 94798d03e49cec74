"""The made-up company's staff. Everyone who tries the sample stands in for its `EMPLOYEE`."""

from datetime import date

from deskmate_tools.people.employee import Employee

EMPLOYEE = Employee(
    email="alex@larkfield.example",
    name="Alex Sample",
    employee_number="L0142",
    job_title="Product designer",
    department="Product",
    cost_centre="4100",
    location="London",
    start_date=date(2022, 3, 14),
    contract="Permanent, full-time",
    working_pattern="Monday to Friday",
    work_days=[0, 1, 2, 3, 4],
    manager_name="Morgan Sample",
    manager_email="morgan@larkfield.example",
)


def _colleague(name: str, title: str, office: str, started: date, manager: Employee | None) -> Employee:
    return Employee(
        email=f"{name.split()[0].lower()}@larkfield.example",
        name=name,
        job_title=title,
        department="Product",
        location=office,
        start_date=started,
        manager_name=manager.name if manager else None,
        manager_email=manager.email if manager else None,
    )


STAFF = [
    EMPLOYEE,
    _colleague("Morgan Sample", "Head of product", "London", date(2019, 9, 2), None),
    _colleague("Priya Nair", "Researcher", "Edinburgh", date(2024, 5, 7), EMPLOYEE),
    _colleague("Sam Rivera", "Junior designer", "London", date(2025, 1, 13), EMPLOYEE),
]

"""The made-up company's employee, whom everyone who tries the sample stands in for."""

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
)

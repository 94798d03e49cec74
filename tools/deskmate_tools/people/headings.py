"""What HR systems call a directory's columns. Exports often have several for one thing, so the best comes first."""

from deskmate_tools.records import Layout

_HEADINGS = {
    "email": "work email,work email address,email work,business email,company email,corporate email,primary work email,"
    "email primary work,email address work,employee email,primary email,geschaftliche email,email geschaftlich,"
    "dienstliche email,email,email address,email adresse,mail,correo electronico,correo,email professionnel",
    "name": "full name,employee name,name,display name,preferred full name,legal name,last name first name,employee,"
    "worker,name preferred,name bevorzugt,vollstandiger name,mitarbeiter,mitarbeitername,nombre completo,nom complet",
    "first_name": "first name,given name,forename,preferred first name,first name preferred,legal first name,"
    "first name legal,vorname,vorname bevorzugt,prenom",
    "last_name": "last name,surname,family name,preferred last name,last name preferred,legal last name,"
    "last name legal,nachname,nachname bevorzugt,familienname,nom de famille,nom",
    "employee_number": "employee id,employee number,employee no,employee #,staff id,staff number,personnel number,"
    "worker id,employee id in company,personalnummer,mitarbeiter id,mitarbeiternummer,matricule,id,eeid",
    "job_title": "job title,business title,position,position title,job profile,role,stellenbezeichnung,jobtitel",
    "department": "department,abteilung,departamento,team,supervisory organization",
    "cost_centre": "cost centre,cost center,cost center name,cost center id,cost centers,kostenstelle,kostenstellen",
    "country": "work country,country of work,country of employment,work location country,location country,"
    "location address country,work address country,primary work address country,site country,office country,"
    "workplace country,arbeitsland,country,country code,country region,land,pais,pays",
    "region": "work state,location address state,location address state province,work address state,"
    "work address state province,site state,state,province,state province,state region,state province region,"
    "bundesland,region,canton,kanton,comunidad autonoma",
    "holiday_calendar": "holiday calendar,public holiday calendar,public holidays,feiertagskalender,feiertage",
    "location": "work location,location,office,office location,workplace,site,work site,work city,buro,standort,"
    "arbeitsort,arbeitsplatz,oficina,bureau",
    "start_date": "continuous service date,hire date,date of hire,employment start date,start date,date of joining,"
    "joining date,join date,date joined,date hired,original hire date,original start date,eintrittsdatum,"
    "anstellungsdatum,einstellungsdatum,eintritt,startdatum,started,joined,hired,start",
    "rehire_date": "rehire date,most recent hire date,latest hire date,hire date,wiedereintritt",
    "leaving_date": "termination date,date of termination,leaving date,date of leaving,date left,exit date,"
    "separation date,employment end date,termination effective date,last day of employment,terminated on,end date,"
    "last day of work,last working day,austrittsdatum,austritt,letzter arbeitstag,kundigungsdatum,date de sortie",
    "contract": "contract,contract type,employment type,employee type,employment contract,worker type,"
    "beschaftigungsart,anstellungsart,vertragsart",
    "employment_status": "employment status,beschaftigungsstatus",
    "working_pattern": "working pattern,work pattern,work schedule,work schedule calendar,working days,work days,"
    "schedule,working schedule,arbeitszeitmodell,arbeitstage,arbeitsplan",
    "days_a_week": "days per week,tage pro woche",
    "workload": "workload,arbeitsumfang",
    "weekly_hours": "weekly hours,scheduled weekly hours,hours per week,weekly working hours,standard hours per week,"
    "working hours,wochenstunden,wochenarbeitszeit,wochentliche arbeitszeit,wochentliche arbeitsstunden",
    "fte": "fte",
    "time_type": "time type,full part time,full time part time",
    "manager_email": "manager email,manager work email,manager email address,managers email,managers work email,"
    "manager email primary work,line manager email,supervisor email,supervisors email,reports to email,"
    "email supervisor,vorgesetzter email,email vorgesetzter,email des vorgesetzten,fuhrungskraft email",
    "manager": "manager,manager name,managers name,managers,workers manager,line manager,direct manager,reports to,"
    "reporting to,reports to name,supervisor,supervisor name,vorgesetzter,vorgesetzte,fuhrungskraft",
    "manager_number": "manager id,managers id,manager employee id,supervisor id,supervisor employee id,"
    "supervisor eid,reports to id,vorgesetzter id",
    "status": "lifecycle status,employee status,worker status,status,active status,mitarbeiterstatus,active,is active,"
    "currently active,aktiv",
    "has_left": "terminated,is terminated,termd,leaver,inactive",
    "leave_type": "leave type,time off type,absence type,type of leave,time off plan,time off policy,leave policy,"
    "policy type,policy,abwesenheitsart,abwesenheitstyp",
    "balance": "current balance,balance,remaining balance,available balance,closing balance,ending balance,"
    "ending period balance,leave balance,remaining,available,days remaining,remaining days,days left,hours remaining,"
    "saldo,kontostand,restanspruch",
    "unit": "balance unit,unit of time,time unit,unit of measure,unit,units,uom,einheit",
    "as_of": "balance date,balance as of,balances as of,balance as at,as of,as of date,as at,report date,stichtag",
}
PEOPLE = Layout(
    "people",
    _HEADINGS,
    [["email"]],
    dates=("start_date", "rehire_date", "leaving_date", "as_of"),
    ranked=True,
    repeatable=("balance",),
    listed_as={"manager": "manager_name"},
    several=("balances",),
)

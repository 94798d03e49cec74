"""The database: opening it, and the tables that the application owns."""

"""Results to text, tables, figures and the report page."""

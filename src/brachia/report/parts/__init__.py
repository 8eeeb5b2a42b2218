"""The figures, tables and sections that several pages share."""

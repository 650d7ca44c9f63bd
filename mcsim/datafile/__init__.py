"""Users' tables (text or workbooks) as named columns. Start at `columns.read_columns`."""

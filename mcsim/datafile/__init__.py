"""Users' tables (CSV, TSV, xlsx) as named columns of numbers. Start at `columns.read_columns`."""

"""A study's tables, figures and page. Each module imports only the libraries it draws with."""

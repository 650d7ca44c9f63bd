"""Tables, figures and HTML pages. Each module imports only the libraries it draws with."""

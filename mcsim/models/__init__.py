"""A method fitted to a user's data, with its diagnostics: what the classes and `fit` share."""

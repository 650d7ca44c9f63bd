"""A method fitted to a user's data: what the classes and `mcsim fit` share. Knows no study."""

"""How far each row lies from a fitted model, and what its user should know of that."""

"""González, Peña and Romera's 2005 slides on PLSKurSD. published.csv has their two tables."""

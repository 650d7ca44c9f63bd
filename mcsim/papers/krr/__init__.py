"""The KRR paper of Ferreira, Lima Neto, Ferreira, Silva and Carvalho."""

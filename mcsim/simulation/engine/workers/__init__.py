"""The processes that compute blocks, on this machine or on a cluster."""

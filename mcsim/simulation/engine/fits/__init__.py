"""Computing fits in one process: the calls, their failures, and what is kept of them."""

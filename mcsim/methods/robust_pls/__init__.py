"""robust_pls, mcsim's own estimator. Start at `method.py`; `constants.py` has its settings."""

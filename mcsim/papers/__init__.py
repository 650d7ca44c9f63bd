"""Published tables, computed again and set beside the printed figures."""

# Each module has `reproduce(jobs: int | None, progress: Progress) -> Reproduction`.
PAPERS = {
    "pls": "mcsim.papers.pls.slides",
    "krr": "mcsim.papers.krr.tables",
}

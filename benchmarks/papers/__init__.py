"""The experiments of the LAR and SRA papers, on public data."""

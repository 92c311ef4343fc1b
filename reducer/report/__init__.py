"""What is handed over: verified files, experiments and the report."""

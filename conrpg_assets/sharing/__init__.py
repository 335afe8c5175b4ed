"""What leaves the home folder: exported pairs and the report."""
